#include "core/phantom.hpp"

#include <algorithm>
#include <cmath>

#include "core/math/philox.hpp"
#include "core/parallel.hpp"

namespace voxseg {
namespace {

/// Close to sin(2 pi turns). The C library's sine differs from one system to the next.
double wave(double turns) {
  const double phase = 2 * (turns - std::floor(turns)) - 1;
  return -4 * phase * (1 - std::abs(phase));
}

/// The shapes, in coordinates that run from -1 to 1 along each axis.
class Shapes {
 public:
  explicit Shapes(const PhantomOptions& options)
      : extent_(options.extent),
        classes_(options.classes),
        // About three voxels across, and never so wide as to hide a small phantom's shells.
        thin_(std::clamp(3.0 / static_cast<double>(std::max(extent_.x, extent_.y)), 0.012, 0.06)) {}

  [[nodiscard]] Label label_at(std::size_t column, std::size_t row, std::size_t slice) const {
    const double x = centred(column, extent_.x);
    const double y = centred(row, extent_.y);
    const double z = centred(slice, extent_.z);
    const double radius = length({x, y, 0.8 * z});
    if (radius > kBodyRadius) return in_ring(radius) ? static_cast<Label>(classes_) : 1;
    if (length({x - 0.3 * wave(0.7 * z + 0.1), y - 0.3 * wave(0.7 * z + 0.35), 0}) < 1.5 * thin_) {
      return 1;
    }
    const double folds =
        0.08 * wave(2.5 * x + 0.2) * wave(2.5 * y + 0.3) + 0.04 * wave(1.5 * z + x);
    const double depth = std::clamp(1 - (radius + folds) / kBodyRadius, 0.0, 1.0);
    // Bending the depth gives the inner shells, which are short, more thickness.
    const int shell = static_cast<int>(depth * (2 - depth) * (classes_ - 1));
    return static_cast<Label>(std::min(2 + shell, classes_));
  }

 private:
  static constexpr double kBodyRadius = 0.82;
  static constexpr double kRingRadius = 0.92;

  static double centred(std::size_t index, std::size_t count) {
    return (2 * static_cast<double>(index) + 1) / static_cast<double>(count) - 1;
  }
  [[nodiscard]] bool in_ring(double radius) const {
    return std::abs(radius - kRingRadius) < thin_ / 2;
  }

  Extent extent_;
  int classes_;
  double thin_;
};

/// A standard normal number, by Marsaglia's polar method.
double normal_at(std::uint64_t voxel, std::uint64_t seed) {
  // No sweep has this number, so the noise shares nothing with the sampler.
  constexpr std::uint32_t kStream = 0xFFFFFFFF;
  const auto uniform = [](std::uint32_t word) { return (word + 0.5) * 0x1p-31 - 1; };
  for (std::uint32_t attempt = 0;; ++attempt) {
    const Words4 words = philox({static_cast<std::uint32_t>(voxel),
                                 static_cast<std::uint32_t>(voxel >> 32), attempt, kStream},
                                seed);
    const double u = uniform(words.a);
    const double v = uniform(words.b);
    const double square = u * u + v * v;
    if (square < 1) {
      return u * std::sqrt(-2 * portable_log2(static_cast<float>(square)) / kLog2E / square);
    }
  }
}

}  // namespace

Phantom make_phantom(const PhantomOptions& options) {
  const Extent extent = options.extent;
  Phantom phantom{Grid{extent}, Buffer<float>(extent.voxels()), Buffer<Label>(extent.voxels())};
  const Shapes shapes(options);
  for_pieces(extent.rows(), divide_up(kVoxelsPerPiece, extent.x), [&](Range rows) {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      for (std::size_t x = 0; x < extent.x; ++x) {
        const std::size_t voxel = row * extent.x + x;
        const Label label = shapes.label_at(x, row % extent.y, row / extent.y);
        phantom.truth[voxel] = label;
        phantom.intensities[voxel] = static_cast<float>(
            kPhantomContrast * label + options.noise * normal_at(voxel, options.seed));
      }
    }
  });
  return phantom;
}

}  // namespace voxseg
