// The metric between two images of any contrasts: the mutual information of their intensities
// (Maes et al. 1997; Wells et al. 1996), as the mean over the samples i of one image of
//
//   log(e + (1 - e) p(a_i, b(T(x_i))) / (p(a_i) p(b(T(x_i))))).
//
// Sample i has the position x_i and the bin a_i, T takes it to the other image, and b is that
// image's intensity, interpolated trilinearly. The joint density p is a histogram with a Parzen
// window along b, which makes it differentiable (Mattes et al. 2003). The outlier term e bounds
// what one sample can cost. A sample that meets no data adds 0, so a small overlap gains nothing.
//
// Each evaluation uses the histogram of the one before, and gathers the next.
#pragma once

#include "core/registration/image_pyramid.hpp"

namespace voxseg {

class MutualInformation final : public AffineMetric {
 public:
  /// For so many maps, from the samples' positions to those that `to_world` takes to the image's
  /// millimetres. The samples have as many bins as the image. Both must outlive it.
  MutualInformation(Queue& queue, const ScatteredSamples& samples, const PyramidLevel& image,
                    const Affine& to_world, std::size_t maps);

  void evaluate(std::span<const Affine> affines, const Visit& visit) override;

  /// The proportion of the samples that met data in a map's last evaluation.
  [[nodiscard]] double overlap(std::size_t map) const { return overlaps_[map]; }

 private:
  Queue& queue_;
  Points<Float3> points_;
  Table<const float> values_;
  BinnedImage image_;
  std::size_t bins_;
  /// For each map, the argument of the logarithm for each pair of bins.
  std::vector<float> ratios_;
  std::vector<double> overlaps_;
  bool has_histograms_ = false;
};

}  // namespace voxseg
