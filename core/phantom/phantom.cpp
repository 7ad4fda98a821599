#include "core/phantom/phantom.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.hpp"
#include "core/math/philox.hpp"

namespace voxseg {
namespace {

/// Close to sin(2 pi turns). The C library's sine differs from one system to the next.
double wave(double turns) {
  const double phase = 2 * (turns - std::floor(turns)) - 1;
  return -4 * phase * (1 - std::abs(phase));
}

/// From -1 to 1 along an axis.
double centred(double index, std::size_t count) {
  return (2 * index + 1) / static_cast<double>(count) - 1;
}

/// The shapes, in centred coordinates.
class Shapes {
 public:
  explicit Shapes(const PhantomOptions& options)
      : extent_(options.extent),
        classes_(options.classes),
        // About three voxels across, and never so wide as to hide a small phantom's shells.
        thin_(std::clamp(3.0 / static_cast<double>(std::max(extent_.x, extent_.y)), 0.012, 0.06)) {}

  /// `index` need not be whole.
  [[nodiscard]] Label label_at(const Vector3& index) const {
    const double x = centred(index[0], extent_.x);
    const double y = centred(index[1], extent_.y);
    const double z = centred(index[2], extent_.z);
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

  /// Sets the part of the voxel that each class fills.
  void mix_at(const Vector3& index, std::span<double> parts) const {
    constexpr int kSteps = 5;
    const Label centre = label_at(index);
    const auto label_in_cube = [&](int number, int steps, double width) {
      const auto aside = [&](int step) { return width * (step / (steps - 1.0) - 0.5); };
      return label_at(index + Vector3{aside(number % steps), aside(number / steps % steps),
                                      aside(number / steps / steps)});
    };
    bool is_pure = true;
    for (int corner = 0; corner < 8; ++corner) is_pure &= label_in_cube(corner, 2, 1) == centre;
    if (is_pure) parts[centre - 1] = 1;
    constexpr int kPoints = kSteps * kSteps * kSteps;
    for (int point = 0; !is_pure && point < kPoints; ++point)
      parts[label_in_cube(point, kSteps, 1 - 1.0 / kSteps) - 1] += 1.0 / kPoints;
  }

 private:
  static constexpr double kBodyRadius = 0.82;
  static constexpr double kRingRadius = 0.92;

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

/// Calls `visit(voxel, its index along each axis)`, in parallel.
template <class Visit>
void for_indices(const Extent& extent, const Visit& visit) {
  for_pieces(extent.rows(), divide_up(kVoxelsPerPiece, extent.x), [&](Range rows) {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const std::size_t z = row / extent.y;
      for (std::size_t x = 0; x < extent.x; ++x) {
        visit(row * extent.x + x,
              Vector3{static_cast<double>(x), static_cast<double>(row % extent.y),
                      static_cast<double>(z)});
      }
    }
  });
}

/// Two slow, oblique waves, which no polynomial follows exactly.
Buffer<float> make_bias(const PhantomOptions& options) {
  const Extent extent = options.extent;
  Buffer<float> fields(extent.voxels() * options.contrasts);
  for (std::uint32_t contrast = 0; contrast < options.contrasts; ++contrast) {
    const Words4 phases = philox({contrast, 0, 0, 0xFFFFFFFD}, options.seed);
    const std::span field(&fields[contrast * extent.voxels()], extent.voxels());
    for_indices(extent, [&](std::size_t voxel, const Vector3& index) {
      const Vector3 at{centred(index[0], extent.x), centred(index[1], extent.y),
                       centred(index[2], extent.z)};
      field[voxel] = static_cast<float>(wave(dot(at, {0.17, 0.08, -0.05}) + phases.a * 0x1p-32) +
                                        wave(dot(at, {-0.06, 0.13, 0.15}) + phases.b * 0x1p-32));
    });
    const auto [low, high] = std::ranges::minmax(field);
    for (float& value : field) {
      const double place = high > low ? (value - low) / (high - low) : 0.5;
      value = static_cast<float>(1 + options.bias / 100 * (place - 0.5));
    }
  }
  return fields;
}

}  // namespace

double phantom_mean(int label, int classes, std::size_t contrast) {
  constexpr double kStep = 100;
  if (contrast == 1) return kStep * classes / label;
  const int turns = contrast == 0 ? 0 : static_cast<int>(contrast) - 1;
  return kStep * (1 + (label - 1 + turns) % classes);
}

Phantom make_phantom(const PhantomOptions& options) {
  const std::size_t voxels = options.extent.voxels();
  const auto classes = static_cast<std::size_t>(options.classes);
  Phantom phantom{Grid{options.extent},
                  Buffer<float>(voxels * options.contrasts),
                  Buffer<Label>(voxels),
                  {},
                  {}};
  for (std::size_t i = 0; i < 3; ++i) phantom.grid.steps[i][i] = options.spacing[i];
  if (options.keeps_fractions) phantom.fractions = Buffer<float>(voxels * classes);
  if (options.bias > 0) phantom.bias = make_bias(options);
  const Shapes shapes(options);
  for_indices(options.extent, [&](std::size_t voxel, const Vector3& index) {
    std::array<double, kMaxClasses> room;
    const std::span parts(room.data(), classes);
    std::ranges::fill(parts, 0);
    if (options.partial_volume) {
      shapes.mix_at(index, parts);
    } else {
      parts[shapes.label_at(index) - 1] = 1;
    }
    phantom.truth[voxel] = static_cast<Label>(std::ranges::max_element(parts) - parts.begin() + 1);
    for (std::size_t k = 0; options.keeps_fractions && k < classes; ++k)
      phantom.fractions[k * voxels + voxel] = static_cast<float>(parts[k]);
    for (std::size_t contrast = 0; contrast < options.contrasts; ++contrast) {
      const std::size_t at = contrast * voxels + voxel;
      double signal = 0;
      for (int k = 0; k < options.classes; ++k)
        signal += parts[k] > 0 ? parts[k] * phantom_mean(k + 1, options.classes, contrast) : 0;
      if (options.bias > 0) signal *= phantom.bias[at];
      phantom.intensities[at] =
          static_cast<float>(signal + options.noise * normal_at(at, options.seed));
    }
  });
  return phantom;
}

}  // namespace voxseg
