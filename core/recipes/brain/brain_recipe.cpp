#include "core/recipes/brain/brain_recipe.hpp"

#include <fmt/format.h>

#include "core/model/denoising.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/recipes/brain/by_intensity.hpp"
#include "core/recipes/brain/cortical_thickness.hpp"
#include "core/recipes/brain/head_outputs.hpp"
#include "core/recipes/brain/head_quality.hpp"
#include "core/recipes/brain/lesion_change.hpp"
#include "core/recipes/brain/meninges.hpp"
#include "core/recipes/brain/plexus.hpp"
#include "core/recipes/brain/tissues.hpp"
#include "core/recipes/ct/hounsfield.hpp"
#include "core/recipes/specimen/outline.hpp"
#include "core/recipes/steps.hpp"

namespace voxseg {
namespace {

/// `find_lesions` holds at most so many regions at a time.
constexpr int kLesionRegions = 6;

/// The voxels that the user wants labelled. Without a mask it holds nothing, and the brain is
/// found.
Volume<Label> users_mask(const Job& job, const Scan& scan) {
  if (job.options.mask == Mask::unset) return {};
  // Any other mask than a file has narrowed the scan already.
  return job.options.mask == Mask::file ? job.queue.upload(scan.grid.extent, job.inputs.mask)
                                        : scan.labels;
}

/// Grey and white matter are 10 HU apart, and bone would pass for the brightest of tissues.
void refuse_hounsfield(const Scan& scan, const Image& image) {
  if (why_not_hounsfield(scan, image)) return;
  throw input_error(
      "its values are Hounsfield units, so it is a CT, and the brain preset is for MR",
      "Use --preset ct");
}

/// A mask's file says what to label, but the head is found in the whole scan.
Scan whole_scan(Job& job) {
  const Scan scan = upload(job.queue, job.inputs.image);
  if (job.inputs.is_centred && job.options.fit.bias) refuse_hounsfield(scan, job.inputs.image);
  return job.options.mask == Mask::body ? within_mask(job, scan) : scan;
}

void compare_lesions(Job& job, const Scan& scan, const Lesions& lesions) {
  const SubjectVisit* visit = job.inputs.visit;
  if (visit == nullptr || visit->first == nullptr) return;
  job.result.since_first_visit = lesion_change(scan, lesions, *visit->own, *visit->first);
  job.result.since_previous_visit =
      visit->previous == visit->first ? job.result.since_first_visit
                                      : lesion_change(scan, lesions, *visit->own, *visit->previous);
}

}  // namespace

void set_brain_defaults(FitOptions& options) {
  options.denoise = options.bias = options.partial_volume = true;
  // In thick slices the cortex itself is a thin layer between CSF and white matter.
  options.rims = 0;
  // The classes are far apart, so annealing would find no better labels.
  options.mrf.optimizer = Optimizer::icm;
}

void BrainRecipe::prepare() const {
  atlas_.head().start();
  prepare_head_outputs(options(), atlas_);
}

double BrainRecipe::cpu_seconds(const JobShape& shape) const {
  return Recipe::cpu_seconds(shape) + seconds_to_find_head(shape.grid) +
         seconds_for_head_outputs(options());
}

std::size_t BrainRecipe::table_bytes(const JobShape& shape) const {
  // The head's atlas has left the device before the others come.
  return std::max(atlas_.head().get().table_bytes(shape),
                  table_bytes_for_head_outputs(options(), atlas_));
}

MemoryNeed BrainRecipe::memory(const JobShape& shape) const {
  // Only the passes over floats take priors, so a scan of codes is converted.
  // The costs and the lesions' odds, marks and mask last, and the lesions' regions pass.
  const MemoryNeed model{.lasting = kTissues + 3,
                         .passing = 1 + region_voxel_bytes(shape.grid.extent, kLesionRegions)};
  return memory_for_outline(shape, options()) + memory_to_find_head() + model +
         Recipe::memory(shape) + memory_for_floats(shape, options().fit) +
         memory_for_head_outputs(shape, options());
}

Recipe::ThicknessNeed BrainRecipe::thickness_need(const JobShape& shape) const {
  return {memory_for_cortical_thickness(), cortical_thickness_voxel_ns(shape.grid)};
}

void BrainRecipe::check_grid(const Grid& grid) const {
  if (options().wants(Output::thickness)) check_grid_for_cortex(grid);
}

void BrainRecipe::label(Job& job) const {
  Scan scan = whole_scan(job);
  const SubjectVisit* visit = job.inputs.visit;
  const std::variant<Head, NoHead> found =
      visit != nullptr ? place_head(job, scan, atlas_.head().get(), users_mask(job, scan),
                                    visit->fit->registration_of(*visit->own))
                       : find_head(job, scan, atlas_.head().get(), users_mask(job, scan));
  if (const NoHead* none = std::get_if<NoHead>(&found)) return label_other(job, scan, *none);
  // The head has labels of its own, so these are freed.
  scan.labels = {};
  label_head(job, std::get<Head>(found));
}

std::optional<VisitSurvey> BrainRecipe::survey(Queue& queue, const Inputs& inputs,
                                               std::optional<std::size_t> lead) const {
  Job job{queue, inputs, options(), {}, queue.upload(inputs.image.grid.extent, inputs.ignored)};
  Scan scan = whole_scan(job);
  const std::variant<Head, NoHead> found =
      find_head(job, scan, atlas_.head().get(), users_mask(job, scan), lead);
  const Head* head = std::get_if<Head>(&found);
  if (head == nullptr || (insisting_.on_sides && !head->placement.agrees_with_axes))
    return std::nullopt;
  scan.labels = {};
  FitState state = begin_fit(head->scan, job.ignored, options().fit, Start::anchored);
  prepare_samples(state, options().fit, job.stages);
  const TissueModel model =
      fit_tissues(state, *head, atlas_.get().description().table, options().fit);
  const Lesions lesions =
      find_lesions(state.scan, mixel_costs(state.scan, model.mixels, head->atlas), head->atlas,
                   job.ignored, model.has_flair());
  return survey_of(job, atlas_.get(), *head, state, model, lesions);
}

void BrainRecipe::label_head(Job& job, const Head& head) const {
  const FitOptions& fit = options().fit;
  const AtlasDescription& atlas = atlas_.get().description();
  if (insisting_.on_sides && !head.placement.agrees_with_axes) {
    throw input_error("the head does not lie as its header says, so left and right are not known",
                      "Correct its orientation, or leave out " + *insisting_.on_sides);
  }
  job.result.atlas = head.placement;
  job.result.warnings = head.warnings;
  job.result.is_stripped = head.is_stripped;

  FitState state = begin_fit(head.scan, job.ignored, fit, Start::anchored);
  prepare_samples(state, fit, job.stages);
  const TissueModel model =
      fit_tissues(state, head, atlas.table, fit,
                  job.inputs.visit != nullptr ? std::span(job.inputs.visit->own->means)
                                              : std::span<const float>());
  const HeadQuality judged = judge_head(state, head, model, atlas);
  job.result.quality = judged.quality;
  if (judged.warning) job.result.warnings.push_back(*judged.warning);
  job.stages.end("em");
  const ClassCosts costs = mixel_costs(state.scan, model.mixels, head.atlas);
  job.stages.end("costs");
  const Lesions lesions =
      find_lesions(state.scan, costs, head.atlas, job.ignored, model.has_flair());
  job.result.lesions = {lesions.volume_ml, lesions.count};
  compare_lesions(job, state.scan, lesions);
  job.stages.end("lesions");

  const FitState field = label_by_costs(job, state, costs.costs);
  dissolve_rims(state, fit, job.stages);
  Region membranes = relabel_meninges(state.scan, head.atlas, atlas.table, lesions);
  membranes = membranes | relabel_plexus(state.scan, head.atlas, atlas.table, lesions);
  job.stages.end("meninges");
  summarise_classes(job, state);
  make_head_outputs(job, {head, atlas.table, model, lesions, membranes, state, field}, atlas_);
  // A preview shows them too.
  if (options().wants(Output::lesions) || options().keeps_sample) {
    ClassSummary row = lesion_row();
    row.label = 1;
    job.result.label_volumes[Output::lesions] = {job.queue.take(lesion_mask(state.scan, lesions)),
                                                 {row}};
  }
  finish(job, state);
}

void BrainRecipe::label_other(Job& job, const Scan& scan, const NoHead& none) const {
  if (none.may_be_one) throw head_misfit(none.reason);
  if (insisting_.on_head) {
    throw input_error(
        "it is no human head: " + none.reason,
        fmt::format("Check its voxel size, or leave out {} to label it by intensity alone",
                    *insisting_.on_head));
  }
  Recipe::check_values(job.inputs);
  job.result.why_no_atlas = none.reason;
  job.result.warnings = {"it is labelled by intensity alone, as it is no human head: " +
                         none.reason};
  label_brain_by_intensity(job, without_ringing(job, within_mask_file(job, scan)), is_t2_);
}

}  // namespace voxseg
