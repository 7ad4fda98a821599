#include "core/model/anchors.hpp"

#include "core/model/estimators.hpp"
#include "core/model/pure_voxels.hpp"
#include "core/ops/passes/sample_passes.hpp"

namespace voxseg {

Anchors::Anchors(const FitState& state, std::span<const VoxelList> voxels)
    : statistics_(state.statistics),
      has_(voxels.size()),
      medians_(voxels.size(), std::vector<double>(state.scan.channels())),
      samples_(state.scan.channels()) {
  // Fewer voxels give no useful median.
  constexpr std::size_t kLeastVoxels = 10;
  for (std::size_t k = 0; k < voxels.size(); ++k) {
    const VoxelList inside = voxels_inside(state.scan, voxels[k]);
    if (inside.size() < kLeastVoxels) continue;
    has_[k] = 1;
    const std::vector<float> all = samples_at(state.scan, inside);
    const std::size_t first = labels_.size();
    labels_.resize(first + inside.size(), static_cast<Label>(k + 1));
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      const auto own = std::span(all).subspan(i * inside.size(), inside.size());
      const RobustStatistics robust(std::vector(own.begin(), own.end()));
      for (std::size_t j = 0; j < own.size(); ++j) {
        if (robust.deviation_of(own[j]) > kMostMads * robust.mad) labels_[first + j] = kOutside;
      }
      medians_[k][i] = robust.median;
      samples_[i].insert(samples_[i].end(), own.begin(), own.end());
    }
  }
}

void Anchors::replace(std::size_t k, std::vector<double> mean) {
  std::ranges::replace(labels_, static_cast<Label>(k + 1), kOutside);
  medians_[k] = std::move(mean);
}

Model Anchors::model() {
  std::vector<float> all;
  for (const std::vector<float>& own : samples_) all.insert(all.end(), own.begin(), own.end());
  Mixture mixture(model_around(medians_, statistics_), Covariance::tied, statistics_);
  // Each class has lost its own outliers, and a small one may lie wholly beyond the scan's windows.
  fit_labels(*SamplePasses(all, labels_, std::vector(samples_.size(), kAllSamples)), mixture, 2);
  Model model = equally_likely(mixture.model());
  for (Gaussian& gaussian : model.classes) {
    for (std::size_t i = 0; model.is_full && i < samples_.size(); ++i)
      std::fill_n(&gaussian.covariance[triangle(i)], i, 0.0);
  }
  return model;
}

}  // namespace voxseg
