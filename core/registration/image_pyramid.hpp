// One channel of a scan, made ready for registration: reduced to the means of blocks of voxels, and
// with its intensities in the bins of a histogram. Zeros count as no data, since the edge of a
// stripped brain or of a zero-filled view is no feature of the anatomy.
#pragma once

#include "core/base/affine.hpp"
#include "core/base/image.hpp"
#include "core/registration/metric.hpp"

namespace voxseg {

struct PyramidLevel {
  Grid grid;
  std::size_t bins;
  /// From 0 to the last bin's number. NaN stands where under half of a block has data.
  std::vector<float> values;

  /// With its values at that address, for positions that `to_world` takes to millimetres.
  [[nodiscard]] BinnedImage view(const float* address, const Affine& to_world) const;

  /// Up to about `wanted` samples, spread evenly over where it is above 0: of a blank background,
  /// only a rim is sampled. They lie at random places between the voxels, so that a map which lines
  /// up two grids gains nothing by it (Pluim et al. 2000).
  [[nodiscard]] ScatteredSamples samples(std::size_t wanted, const Affine& to_world) const;
};

/// What a level has where the image has no data.
enum class Background { no_data, darkest };

class ImagePyramid {
 public:
  /// The finest level has no more, which is a head in voxels of 2 mm.
  static constexpr std::size_t kMostVoxels = std::size_t{1} << 21;
  /// An image needs so many along each axis, for a rigid map to be determined.
  static constexpr std::size_t kLeastSide = 4;

  ImagePyramid(const Image& image, std::size_t channel);

  [[nodiscard]] static bool is_volume(const Extent& extent) {
    return std::ranges::min(extent.axes()) >= kLeastSide;
  }

  /// The one whose voxels are nearest to that size, in millimetres.
  [[nodiscard]] PyramidLevel level(double spacing, std::size_t bins, Background background) const;

  /// False if it has no data, or one value nearly everywhere. What follows is then undefined.
  [[nodiscard]] bool has_contrast() const { return radius_ > 0; }
  /// The centre of mass of its intensities, and their radius of gyration about that.
  [[nodiscard]] const Vector3& centre() const { return centre_; }
  [[nodiscard]] double radius() const { return radius_; }
  /// Of where it has data, in cubic millimetres.
  [[nodiscard]] double volume() const { return volume_; }

 private:
  void find_moments();

  PyramidLevel finest_;
  Vector3 centre_{};
  double radius_ = 0;
  double volume_ = 0;
};

}  // namespace voxseg
