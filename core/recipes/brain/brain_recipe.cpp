#include "core/recipes/brain/brain_recipe.hpp"

#include <fmt/core.h>

#include "core/model/denoising.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/recipes/brain/by_intensity.hpp"
#include "core/recipes/specimen/outline.hpp"
#include "core/recipes/steps.hpp"

namespace voxseg {
namespace {

/// Where a mix of CSF and cortex looks like white matter, the cortex would have a rim of it that is
/// up to so many voxels thick. Chosen on the FLAIRs of docs/accuracy.md.
constexpr int kFlairRimVoxels = 2;

/// The voxels that the user wants labelled. Without a mask it holds nothing, and the brain is
/// found.
Volume<Label> users_mask(const Job& job, const Scan& scan) {
  if (job.options.mask == Mask::unset) return {};
  // Any other mask than a file has narrowed the scan already.
  return job.options.mask == Mask::file ? job.queue.upload(scan.grid.extent, job.inputs.mask)
                                        : scan.labels;
}

}  // namespace

void set_brain_defaults(FitOptions& options) {
  options.denoise = options.bias = options.partial_volume = true;
  // In thick slices the cortex itself is a thin layer between CSF and white matter.
  options.rims = 0;
  // The classes are far apart, so annealing would find no better labels.
  options.mrf.optimizer = Optimizer::icm;
}

MemoryNeed BrainRecipe::memory(const JobShape& shape) const {
  // Only the passes over floats take priors, so a scan of codes is converted.
  return memory_for_outline(shape, options()) + memory_to_find_head(options()) +
         Recipe::memory(shape) + memory_for_floats(shape, options().fit);
}

void BrainRecipe::label(Job& job) const {
  // A mask's file says what to label, but the head is found in the whole scan.
  Scan scan = upload(job.queue, job.inputs.image);
  if (options().mask == Mask::body) scan = within_mask(job, scan);
  const std::variant<Head, NoHead> found =
      find_head(job, scan, atlas_.get(), users_mask(job, scan));
  if (const NoHead* none = std::get_if<NoHead>(&found)) return label_other(job, scan, *none);
  // The head has labels of its own, so these are freed.
  scan.labels = {};
  label_head(job, std::get<Head>(found));
}

void BrainRecipe::label_head(Job& job, const Head& head) const {
  const FitOptions& fit = options().fit;
  const LabelTable& table = atlas_.get().description().table;
  const bool has_structures = options().wants(Output::structures);
  if (has_structures && !head.placement.agrees_with_axes) {
    throw input_error("the head does not lie as its header says, so left and right are not known",
                      "Correct its orientation, or leave out --structures");
  }
  job.result.atlas = head.placement;
  job.result.warnings = head.warnings;

  FitState state = begin_fit(head.scan, job.ignored, fit, Start::anchored);
  prepare_samples(state, fit, job.stages);
  state.prior_codes = head.priors;
  divide_known_bias(state, head.bias);
  anchor_tissues(state, head.cores, head.is_stripped, table, fit.prior_weight);
  job.stages.end("anchors");

  label_voxels(job, state);
  if (head.cores.is_white_between)
    state.rims.thickness = std::max(fit.label_rims(), kFlairRimVoxels);
  dissolve_rims(state, fit, job.stages);
  measure_classes(job, state);
  make_maps(job, state);
  if (has_structures) {
    Scan tissues = state.input;
    tissues.labels = job.final_labels;
    job.result.label_volumes[Output::structures] =
        find_structures(tissues, head.likeliest_labels, table, state.model);
    job.stages.end("structures");
  }
  finish(job, state);
}

void BrainRecipe::label_other(Job& job, const Scan& scan, const NoHead& none) const {
  if (none.may_be_one) throw head_misfit(none.reason);
  const bool has_structures = options().wants(Output::structures);
  if (insists_ || has_structures) {
    throw input_error(
        "it is no human head: " + none.reason,
        fmt::format("Check its voxel size, or leave out {} to label it by intensity alone",
                    has_structures ? "--structures" : "--atlas"));
  }
  job.result.why_no_atlas = none.reason;
  job.result.warnings = {"it is labelled by intensity alone, as it is no human head: " +
                         none.reason};
  label_brain_by_intensity(job, without_ringing(job, within_mask_file(job, scan)), is_t2_);
}

}  // namespace voxseg
