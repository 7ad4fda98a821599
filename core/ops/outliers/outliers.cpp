#include "core/ops/outliers/outliers.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/outliers/arithmetic.hpp"

namespace voxseg {
namespace {

template <class Sample>
bool has_outlier(const Sample* samples, std::span<const Label> labels, Window window) {
  int found = 0;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const float sample = samples[i];
    found |= (labels[i] != kOutside) & ((sample < window.low) | (sample > window.high));
  }
  return found != 0;
}

/// Outliers are rare, so most runs of a row are passed over with vectors.
template <class Op>
void near_outliers(const Op& op, const Slab& slab, SampleView samples,
                   std::span<const Window> windows) {
  constexpr std::int32_t kRunVoxels = 128;
  for_rows(slab, [&, patch = slab.patch](Site site) {
    std::uint32_t count = 0;
    while (site.x < patch.size.x) {
      const std::int32_t end = std::min(site.x + kRunVoxels, patch.size.x);
      const std::span labels(patch.labels + patch.index(site), end - site.x);
      bool is_near = false;
      for (std::size_t i = 0; i < windows.size() && !is_near; ++i) {
        const std::size_t at = i * patch.plane + patch.index(site);
        is_near =
            samples.is_float
                ? has_outlier(static_cast<const float*>(samples.data) + at, labels, windows[i])
                : has_outlier(static_cast<const std::uint16_t*>(samples.data) + at, labels,
                              windows[i]);
      }
      for (; is_near && site.x < end; ++site.x) count += op(patch, site);
      site.x = end;
    }
    return count;
  });
}

}  // namespace

void on_cpu(const LabelOutliers& op, const Slab& slab) {
  near_outliers(op, slab, op.samples, {&op.window, 1});
}

void on_cpu(const CountOutliers& op, const Slab& slab) {
  near_outliers(op, slab, op.samples.samples, {op.samples.windows, op.samples.channels});
}

std::uint64_t label_outliers(const Scan& scan, std::span<const Window> windows, Label darkest,
                             Label brightest) {
  const Footprint footprint = scan.footprint({reads(scan.samples), updates(scan.labels)}, 0, 1);
  return scan.queue->run(footprint, [&](const Slab& slab) {
    if (windows.size() > 1) return apply(CountOutliers{scan.clamped(slab, windows)}, slab);
    apply(LabelOutliers{slab.samples(scan.samples), windows[0], darkest, brightest,
                        slab[scan.labels]},
          slab);
  })[0];
}

}  // namespace voxseg
