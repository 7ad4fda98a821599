#include "core/recipes/brain/by_intensity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/ops/mask/mask.hpp"
#include "core/ops/parts/parts.hpp"
#include "core/recipes/ct/hounsfield.hpp"
#include "core/recipes/specimen/outline.hpp"
#include "core/recipes/steps.hpp"

namespace voxseg {
namespace {

/// Chosen on BrainWeb, and on the stripped brains of docs/accuracy.md.
struct IntensityParameters {
  /// The tissues' quantiles in a T1, as starts: of a usual brain, of one with much CSF, and of one
  /// with little grey matter. k-means would rather split a T2's wide CSF than grey from white
  /// matter.
  std::array<std::array<double, kTissues>, 3> starts{
      {{0.03, 0.4, 0.85}, {0.1, 0.75, 0.97}, {0.02, 0.15, 0.7}}};

  /// The top of the range is this quantile, which lies below any metal and vessels.
  double top_quantile = 0.96;
  /// If this quantile lies below this proportion of the top, the values are no magnitudes.
  double low_quantile = 0.01;
  double most_negative = -0.2;
  /// Bright tissue is this quantile of what exceeds this proportion of the top.
  double bright_quantile = 0.8;
  double least_tissue = 0.1;
  /// There are ripples unless so many per cent of the voxels exceed this proportion of bright
  /// tissue.
  std::size_t clean_percent = 97;
  double faint = 0.02;
  /// They reach this proportion of it, as a spline overshoots an edge by about a tenth.
  double overshoot = 0.1;

  /// A class lies beyond the brain if less than one in so many of a sample's voxels is within it.
  std::size_t sample_voxels = 1 << 15;
  int within_one_in = 20;
};
constexpr IntensityParameters kByIntensity;

/// The user's class at a voxel, from 1, or 0 where none is preferred to all others.
std::size_t given_class_at(const Inputs& inputs, std::size_t voxel, std::size_t voxels) {
  if (!inputs.init.empty()) return inputs.init[voxel];
  std::size_t likeliest = 0;
  for (std::size_t k = 0; k < inputs.priors.size() / voxels; ++k) {
    if (inputs.priors[k * voxels + voxel] != 0) continue;
    if (likeliest != 0) return 0;
    likeliest = k + 1;
  }
  return likeliest;
}

/// Whether one of the user's classes lies outside the brain, as the skull does among SPM's priors.
bool has_class_beyond(const Inputs& inputs, const Scan& scan, const Scan& brain) {
  struct Count {
    int all = 0;
    int within = 0;
  };
  const VoxelList voxels = sample_voxels(scan, kByIntensity.sample_voxels);
  const std::vector<Label> within = bytes_at(scan, brain.labels, voxels);
  std::map<std::size_t, Count> counts;
  for (std::size_t i = 0; i < voxels.size(); ++i) {
    Count& count = counts[given_class_at(inputs, voxels[i], scan.grid.extent.voxels())];
    ++count.all;
    count.within += within[i] != kOutside ? 1 : 0;
  }
  counts.erase(0);
  // Of three, none is the scalp, though a blurred prior for CSF may be the only one there.
  return counts.size() > kTissues && std::ranges::any_of(counts, [](const auto& entry) {
           return kByIntensity.within_one_in * entry.second.within < entry.second.all;
         });
}

/// It gives nothing if all of the scan is to be labelled: it is stripped, or the user has classes
/// for the rest, or no brain is found.
std::optional<Scan> brain_in(Job& job, const Scan& scan, const PreparedAtlas& atlas) {
  const std::variant<Head, NoHead> found = find_head(job, scan, atlas, {});
  // That is no error, as the user's classes may be meant for a monkey.
  if (const NoHead* none = std::get_if<NoHead>(&found)) {
    job.result.warnings = {fmt::format(
        "the atlas finds no human brain ({}), so all of it is labelled; a --mask would narrow that",
        none->reason)};
    return std::nullopt;
  }
  const Head& head = std::get<Head>(found);
  job.result.warnings = head.warnings;
  if (head.is_stripped || has_class_beyond(job.inputs, scan, head.scan)) return std::nullopt;
  return head.scan;
}

}  // namespace

Scan without_ringing(const Job& job, const Scan& scan) {
  if (job.options.mask != Mask::unset) return scan;
  const IntensityParameters& own = kByIntensity;
  const std::vector<double> values = sorted_values(scan);
  if (values.empty()) return scan;
  const auto from = [&](double least) {
    return std::vector(std::ranges::lower_bound(values, least), values.end());
  };
  const double top = quantile_of(values, own.top_quantile);
  if (top <= 0 || quantile_of(values, own.low_quantile) < own.most_negative * top) return scan;
  const double bright = quantile_of(from(own.least_tissue * top), own.bright_quantile);
  if (from(own.faint * bright).size() > values.size() * own.clean_percent / 100) return scan;
  return masked(scan, filled(at_least(scan, scan.calibrations[0].sample(own.overshoot * bright))));
}

void label_brain_by_intensity(Job& job, const Scan& scan, bool is_t2) {
  FitState state = begin_with_given_classes(job, scan);
  for (const auto& quantiles : kByIntensity.starts) {
    if (class_count(job, state) != kTissues) break;
    std::vector<double>& start = state.start_quantiles.emplace_back();
    for (const double quantile : quantiles) start.push_back(is_t2 ? 1 - quantile : quantile);
  }
  label_by_intensity(job, state);
  measure_classes(job, state, {is_t2, {"CSF", "grey matter", "white matter"}});
  make_maps(job, state);
  finish(job, state);
}

void BrainByIntensityRecipe::prepare() const {
  if (atlas_ != nullptr) atlas_->head().start();
}

double BrainByIntensityRecipe::cpu_seconds(const JobShape& shape) const {
  return Recipe::cpu_seconds(shape) + (atlas_ != nullptr ? seconds_to_find_head(shape.grid) : 0);
}

MemoryNeed BrainByIntensityRecipe::memory(const JobShape& shape) const {
  return memory_for_outline(shape, options()) + Recipe::memory(shape) +
         (atlas_ != nullptr ? memory_to_find_head() : MemoryNeed{});
}

std::size_t BrainByIntensityRecipe::table_bytes(const JobShape& shape) const {
  return atlas_ != nullptr ? atlas_->head().get().table_bytes(shape) : 0;
}

void BrainByIntensityRecipe::label(Job& job) const {
  const Scan scan = within_mask(job, upload(job.queue, job.inputs.image));
  const std::optional<Scan> brain =
      atlas_ != nullptr ? brain_in(job, scan, atlas_->head().get()) : std::nullopt;
  job.result.why_no_atlas = cause_ + " was given" + (brain ? ", so it only found the brain" : "");
  label_brain_by_intensity(job, brain ? *brain : without_ringing(job, scan), is_t2_);
}

}  // namespace voxseg
