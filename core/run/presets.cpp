#include "core/run/presets.hpp"

namespace voxseg::run {
namespace {

void apply_brain(bool is_t2, SegmentRequest& request) {
  request.subject.leaves_out_zeros = true;
  SegmentOptions& options = request.options;
  options.denoise = options.bias = options.partial_volume = true;
  // In thick slices the cortex itself is a thin layer between CSF and white matter.
  options.rims = 0;
  // k-means would rather split a T2's wide CSF than its grey from its white matter. These are for a
  // usual brain, for one with much CSF, and for one with little grey matter.
  options.start_quantiles = {{0.03, 0.4, 0.85}, {0.1, 0.75, 0.97}, {0.02, 0.15, 0.7}};
  options.names = {"CSF", "grey matter", "white matter"};
  if (!is_t2) return;
  for (std::vector<double>& start : options.start_quantiles) {
    for (double& quantile : start) quantile = 1 - quantile;
  }
  options.is_brightest_first = true;
}

/// Nothing is fitted, so an absent tissue cannot take another's voxels. The classes meet at about
/// -935, -260, -30 and 160 HU, and the range keeps the wide one from winning far out.
void apply_ct(SegmentRequest& request) {
  const auto tissue = [](int label, const char* name, double mean, double sd) {
    return Gaussian{label, 0.2, {mean}, {sd * sd}, name};
  };
  request.subject.keeps_to_body = true;
  request.anchors =
      Model{false,
            {tissue(1, "air", -1000, 28), tissue(2, "lung", -750, 130), tissue(3, "fat", -100, 40),
             tissue(4, "soft tissue", 40, 40), tissue(5, "bone", 280, 40)}};
  SegmentOptions& options = request.options;
  options.classes = 5;
  options.range = {-1000, 280};
  options.rims = 3;
  // What lies between lung or fat and bone is really soft tissue.
  options.last_rim_class = 4;
}

}  // namespace

void apply_preset(Preset preset, SegmentRequest& request) {
  request.preset = preset;
  // Their classes are far apart, so annealing would find no better labels.
  request.options.mrf.optimizer = Optimizer::icm;
  if (preset == Preset::ct) return apply_ct(request);
  apply_brain(preset == Preset::brain_t2, request);
}

void forget_preset_classes(SegmentOptions& options) {
  options.names.clear();
  options.start_quantiles.clear();
  options.range.reset();
  options.last_rim_class = kMaxClasses;
}

}  // namespace voxseg::run
