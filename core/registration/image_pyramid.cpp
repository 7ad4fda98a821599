#include "core/registration/image_pyramid.hpp"

#include <cmath>

#include "core/base/parallel.hpp"
#include "core/base/statistics.hpp"
#include "core/math/philox.hpp"

namespace voxseg {
namespace {

/// Chosen on the heads of docs/channels.md.
struct ImagePyramidParameters {
  /// An axis is not reduced to fewer voxels, so that a thin slab keeps its structure.
  std::size_t least_reduced_side = 8;
  /// Blocks grow by this factor until the finest level is small enough.
  double block_growth = 1.05;
  /// The bins span the values between the quantiles that lie so far from either end.
  double tail = 0.002;
  /// So many voxels or samples give those quantiles, and the moments.
  std::size_t summary_samples = 1 << 13;
};
constexpr ImagePyramidParameters kImagePyramid;

/// As many as a sample's bin can number. Each level is scaled from these to its own.
constexpr std::size_t kFinestBins = 256;

/// The voxels along each axis of a block whose sides are nearest to `spacing`.
Extent block_for(const Grid& grid, double spacing) {
  const auto along = [&](std::size_t axis) {
    const std::size_t most = grid.extent.axes()[axis] / kImagePyramid.least_reduced_side;
    return static_cast<std::size_t>(std::max(
        std::min(std::rint(spacing / grid.spacing()[axis]), static_cast<double>(most)), 1.0));
  };
  return {along(0), along(1), along(2)};
}

/// Voxels that fill no block are dropped.
Grid grid_of_blocks(const Grid& grid, const Extent& block) {
  const Vector3 sides{static_cast<double>(block.x), static_cast<double>(block.y),
                      static_cast<double>(block.z)};
  return {{grid.extent.x / block.x, grid.extent.y / block.y, grid.extent.z / block.z},
          {sides[0] * grid.steps[0], sides[1] * grid.steps[1], sides[2] * grid.steps[2]},
          grid.position(0.5 * (sides - Vector3{1, 1, 1}))};
}

Extent finest_block(const Grid& grid) {
  for (double spacing = std::ranges::min(grid.spacing());; spacing *= kImagePyramid.block_growth) {
    const Extent block = block_for(grid, spacing);
    if (grid_of_blocks(grid, block).extent.voxels() <= ImagePyramid::kMostVoxels) return block;
  }
}

/// `value_at(voxel)` is NaN for one without data.
template <class ValueAt>
PyramidLevel block_means(const ValueAt& value_at, const Grid& grid, const Extent& block) {
  PyramidLevel level{grid_of_blocks(grid, block), kFinestBins, {}};
  const Extent from = grid.extent;
  const Extent to = level.grid.extent;
  level.values.resize(to.voxels());
  const auto least_count = static_cast<float>(block.voxels()) / 2;
  for_pieces(to.rows(), divide_up(kVoxelsPerPiece, from.x * block.rows()), [&](Range rows) {
    // A block's rows are added up first, as that loop vectorises.
    std::vector<float> sums(from.x);
    std::vector<float> counts(from.x);
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      std::ranges::fill(sums, 0);
      std::ranges::fill(counts, 0);
      for (std::size_t i = 0; i < block.rows(); ++i) {
        const std::size_t z = row / to.y * block.z + i / block.y;
        const std::size_t first = (z * from.y + row % to.y * block.y + i % block.y) * from.x;
        for (std::size_t x = 0; x < from.x; ++x) {
          const float value = value_at(first + x);
          const bool is_counted = !std::isnan(value);
          sums[x] += is_counted ? value : 0.0F;
          counts[x] += is_counted ? 1.0F : 0.0F;
        }
      }
      for (std::size_t x = 0; x < to.x; ++x) {
        float sum = 0;
        float count = 0;
        for (std::size_t i = x * block.x; i < (x + 1) * block.x; ++i) {
          sum += sums[i];
          count += counts[i];
        }
        level.values[row * to.x + x] = count >= least_count ? sum / count : NAN;
      }
    }
  });
  return level;
}

PyramidLevel finest_level(const Image& image, std::size_t channel) {
  const float zero = image.calibrations[channel].exact_zero();
  return image.with_channel(channel, [&](auto samples) {
    const auto value_at = [zero, values = samples.data(),
                           labels = image.labels.data()](std::size_t voxel) {
      const float value = values[voxel];
      return (labels[voxel] != kOutside) & (value != zero) ? value : NAN;
    };
    return block_means(value_at, image.grid, finest_block(image.grid));
  });
}

/// Calls `visit(voxel, random words)` for one voxel in each run of `stride`. Its place is random,
/// so that the voxels cannot keep step with the rows.
template <class Visit>
void for_random_voxels(const PyramidLevel& level, std::size_t stride, const Visit& visit) {
  const auto run = static_cast<std::uint32_t>(std::max<std::size_t>(stride, 1));
  for (std::size_t start = 0; start + run <= level.values.size(); start += run) {
    const Words4 random = philox({}, start);
    const std::size_t voxel = start + high_product(random.a, run);
    if (!std::isnan(level.values[voxel])) visit(voxel, random);
  }
}

std::size_t voxels_with_data(const PyramidLevel& level) {
  return std::ranges::count_if(level.values, [](float value) { return !std::isnan(value); });
}

/// Returns false if there is no range to divide.
bool convert_to_bins(PyramidLevel& level) {
  std::vector<float> some;
  for_random_voxels(level, voxels_with_data(level) / kImagePyramid.summary_samples,
                    [&](std::size_t voxel, Words4) { some.push_back(level.values[voxel]); });
  if (some.empty()) return false;
  constexpr auto kLastBin = static_cast<float>(kFinestBins - 1);
  const float low = quantile_of(some, kImagePyramid.tail);
  const float scale = kLastBin / (quantile_of(some, 1 - kImagePyramid.tail) - low);
  if (!std::isnormal(scale)) return false;
  // NaN passes through these comparisons.
  for (float& value : level.values)
    value = std::min(std::max((value - low) * scale, 0.0F), kLastBin);
  return true;
}

}  // namespace

BinnedImage PyramidLevel::view(const float* address, const Affine& to_world) const {
  return {Lattice3::of(grid.extent.axes(), Vector3{}, 1), address,
          FloatAffine::of(Affine::of(grid).inverse() * to_world)};
}

ScatteredSamples PyramidLevel::samples(std::size_t wanted, const Affine& to_world) const {
  const BinnedImage image = view(values.data(), to_world);
  const FloatAffine to_position = FloatAffine::of(to_world.inverse() * Affine::of(grid));
  ScatteredSamples found{{}, {}, bins};
  const std::size_t bright = std::ranges::count_if(values, [](float value) { return value > 0; });
  for_random_voxels(*this, bright / wanted, [&](std::size_t voxel, Words4 random) {
    const auto jitter = [](std::uint32_t word) {
      return static_cast<float>(word) * 0x1p-32F - 0.5F;
    };
    const Float3 position =
        to_position(Float3::at(image.lattice.site_of(voxel)) +
                    Float3{jitter(random.b), jitter(random.c), jitter(random.d)});
    const float value = image.at(position).value;
    if (!(value > 0)) return;
    found.positions.push_back(position);
    found.bins.push_back(static_cast<std::uint8_t>(std::rint(value)));
  });
  return found.thinned(wanted);
}

ImagePyramid::ImagePyramid(const Image& image, std::size_t channel)
    : finest_(finest_level(image, channel)) {
  if (convert_to_bins(finest_)) find_moments();
}

void ImagePyramid::find_moments() {
  // Positions are floats, so they count from the grid and not from a far origin.
  const Affine to_world = translated_by(finest_.grid.origin);
  const ScatteredSamples samples = finest_.samples(kImagePyramid.summary_samples, to_world);
  double mass = 0;
  Vector3 sum{};
  double squares = 0;
  for (std::size_t i = 0; i < samples.bins.size(); ++i) {
    const auto position = samples.positions[i].as<Vector3>();
    mass += samples.bins[i];
    sum = sum + samples.bins[i] * position;
    squares += samples.bins[i] * dot(position, position);
  }
  if (mass == 0) return;
  const Vector3 mean = 1 / mass * sum;
  centre_ = to_world(mean);
  radius_ = std::sqrt(std::max(squares / mass - dot(mean, mean), 0.0));
  volume_ = static_cast<double>(voxels_with_data(finest_)) * finest_.grid.voxel_volume_mm3();
}

PyramidLevel ImagePyramid::level(double spacing, std::size_t bins, Background background) const {
  const Extent block = block_for(finest_.grid, spacing);
  const auto value_at = [values = finest_.values.data(), background](std::size_t voxel) {
    return background == Background::darkest && std::isnan(values[voxel]) ? 0 : values[voxel];
  };
  PyramidLevel level = block_means(value_at, finest_.grid, block);
  level.bins = bins;
  const auto scale = static_cast<float>(bins - 1) / (kFinestBins - 1);
  for (float& value : level.values) value *= scale;
  return level;
}

}  // namespace voxseg
