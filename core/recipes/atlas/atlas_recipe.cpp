#include "core/recipes/atlas/atlas_recipe.hpp"

#include "core/model/denoising.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/recipes/atlas/organ_classes.hpp"
#include "core/recipes/specimen/outline.hpp"
#include "core/recipes/steps.hpp"

namespace voxseg {
namespace {

void check_sides(const Job& job, const Organ& organ, bool has_sides) {
  if (!has_sides || organ.placement.agrees_with_axes || !job.options.wants(Output::structures))
    return;
  throw input_error("the organ does not lie as its header says, so left and right are not known",
                    "Correct its orientation, or leave out --structures");
}

LabelVolume structures_in(const Job& job, const FitState& state, const Organ& organ,
                          const LabelTable& table) {
  Scan classes = state.input;
  classes.labels = job.final_labels;
  return measure_regions(classes, likeliest_structures(classes, organ.atlas, label_classes(table)),
                         structures_of(table), state.model);
}

}  // namespace

void set_atlas_defaults(FitOptions& options) {
  options.denoise = options.bias = options.partial_volume = true;
  // A thin layer of one class between two others may well be anatomy.
  options.rims = 0;
  // The priors are a good start, so annealing would find no better labels.
  options.mrf.optimizer = Optimizer::icm;
}

void check_atlas_description(const AtlasDescription& description) {
  const LabelTable& table = description.table;
  const LabelClasses classes = label_classes(table);
  for (const AtlasLabel& label : table.labels) {
    if (label.classes.size() > 1 || classes.output_classes[label.intensity_class] !=
                                        (label.classes.empty() ? 0 : label.classes.front()))
      throw unsound_atlas("the labels of an intensity class do not have one output class");
  }
  if (std::count(classes.fallbacks.begin() + 1, classes.fallbacks.end(), 0) > 0)
    throw unsound_atlas("a class has no label");
}

MemoryNeed AtlasRecipe::memory(const JobShape& shape) const {
  JobShape with_priors = shape;
  with_priors.classes += kBackgroundClasses;
  with_priors.has_priors = true;
  // The labels are narrowed twice, and the structures take up to 16 bits twice.
  return memory_for_outline(shape, options()) + Recipe::memory(with_priors) +
         MemoryNeed{.lasting = 3, .passing = 2 * sizeof(std::uint16_t)};
}

std::size_t AtlasRecipe::table_bytes(const JobShape& shape) const {
  return atlas_.get().table_bytes(shape);
}

void AtlasRecipe::label(Job& job) const {
  const FitOptions& fit = options().fit;
  const LabelTable& table = atlas_.get().description().table;
  const bool corrects_bias = fit.bias && !job.inputs.is_centred;
  // A mask says what to label, but the organ is found in the whole scan.
  const Scan whole = upload(job.queue, job.inputs.image);
  const Organ organ = find_organ(job, whole, atlas_.get(), corrects_bias);
  check_sides(job, organ, has_sides_);

  FitState state =
      begin_fit(near_to(organ, within_mask(job, whole), table), job.ignored, fit, Start::anchored);
  state.corrects_bias = corrects_bias;
  job.stages.end("atlas");
  prepare_samples(state, fit, job.stages);
  divide_known_bias(state, organ.bias);
  fit_organ_classes(state, organ, table, fit.prior_weight);
  job.stages.end("anchors");

  label_voxels(job, state, fit);
  drop_background(job, state, table.classes.size());
  dissolve_rims(state, fit, job.stages);
  measure_classes(job, state);
  make_maps(job, state, [&] { return organ_fractions(state, fit); });
  if (options().wants(Output::structures)) {
    job.result.label_volumes[Output::structures] = structures_in(job, state, organ, table);
    job.stages.end("structures");
  }
  finish(job, state);
}

}  // namespace voxseg
