// A sample of a scan's voxels, for the fits of a few dozen numbers. Voxels are numbered with x
// running fastest. Results that have a value for each channel come channel by channel.
#pragma once

#include "core/ops/sample/arithmetic.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

using VoxelList = std::vector<std::uint64_t>;

Site size_of(const Extent& extent);
Site site_of(std::uint64_t voxel, const Extent& extent);

/// About `wanted` of the voxels inside, or all if they are fewer. They rise, and depend on nothing
/// but the mask.
VoxelList sample_voxels(const Scan& scan, std::size_t wanted);

/// Runs `form(slab, some of the voxels, the place of their first)` for a sparse operation that
/// reads `volume`. It takes the voxels in pieces, as the memory beside a job's volumes is small.
void for_some(const Scan& scan, const AnyVolume& volume, const VoxelList& voxels,
              const std::function<void(const Slab&, const AtVoxels&, std::size_t)>& form);

/// Puts such a piece's results, channel by channel, among those of `count` voxels.
template <class T>
void place_some(const std::vector<T>& some, std::size_t first, std::size_t count,
                std::vector<T>& all) {
  const std::size_t channels = all.size() / count;
  const std::size_t size = some.size() / channels;
  for (std::size_t i = 0; i < channels; ++i)
    std::copy_n(&some[i * size], size, &all[i * count + first]);
}

std::vector<float> samples_at(const Scan& scan, const VoxelList& voxels);
std::vector<std::uint8_t> bytes_at(const Scan& scan, const Volume<std::uint8_t>& volumes,
                                   const VoxelList& voxels);

/// Those of the voxels that are inside the scan.
VoxelList voxels_inside(const Scan& scan, const VoxelList& voxels);

/// See `Residuals`.
std::vector<double> residuals_at(const Scan& scan, std::span<const Tap<double>> taps,
                                 const VoxelList& voxels);

/// Some voxels, each with its six neighbours.
struct Neighbourhoods {
  /// The neighbours' sum of squares about their mean, with each channel in units of its own
  /// standard deviation. The voxel's own value is left out, so choosing the smoothest does not
  /// narrow a class. It is infinite at the edge of the mask, where any voxel may be mixed.
  std::vector<double> roughness;
  /// The voxels' own samples, which are not clamped.
  std::vector<float> own;
  /// The mean of each voxel and its neighbours.
  std::vector<float> local_means;
  std::vector<Label> labels;

  [[nodiscard]] std::size_t size() const { return roughness.size(); }

  /// The mean of the neighbours alone, for a voxel that has all six.
  [[nodiscard]] double neighbours_mean(std::size_t index) const {
    return (7.0 * local_means[index] - own[index]) / 6;
  }
};

Neighbourhoods neighbourhoods_at(const Scan& scan, std::span<const Window> windows,
                                 std::span<const double> channel_sds, const VoxelList& voxels);

}  // namespace voxseg
