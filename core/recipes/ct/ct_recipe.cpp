#include "core/recipes/ct/ct_recipe.hpp"

#include "core/base/error.hpp"
#include "core/model/denoising.hpp"
#include "core/model/labelling.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/recipes/ct/ct_quality.hpp"
#include "core/recipes/ct/ct_structures.hpp"
#include "core/recipes/ct/hounsfield.hpp"
#include "core/recipes/specimen/outline.hpp"
#include "core/recipes/steps.hpp"

namespace voxseg {
namespace {

/// Each tissue's usual value in HU, with a width that makes neighbours meet at about -935, -260,
/// -30 and 160.
struct CtTissue {
  const char* name;
  double mean;
  double sd;
};
constexpr std::array<CtTissue, kCtClasses> kCtTissues{{{"air", -1000, 28},
                                                       {"lung", -750, 130},
                                                       {"fat", -100, 40},
                                                       {"soft tissue", 40, 40},
                                                       {"bone", 280, 40}}};

/// The skin's mixed voxels are up to so many thick.
constexpr int kCtRimVoxels = 3;

/// The window in which a radiologist reads soft tissue: 400 HU wide, around 40.
constexpr std::array<double, 2> kSoftTissueWindow{-160, 240};

/// The classes are not fitted, so their widths know nothing of the scan's noise. Beta rises by as
/// much as that would widen them.
double beta_factor_for_noise(const FitState& state, const FitOptions& options) {
  if (!options.keep_model || state.is_denoised) return 1;
  const double noise = state.statistics.channels.front().noise.value_or(Noise{}).fine *
                       state.scan.calibrations.front().scale / kCtTissues[kSoftTissue - 1].sd;
  // It is rounded down to fifths, so that only a low dose changes it.
  return std::floor(5 * std::sqrt(1 + noise * noise)) / 5;
}

void label_tissues(Job& job, FitState& state) {
  // The wide class of the lung would otherwise win again far beyond air and bone.
  clamp_intensities(state, kCtTissues.front().mean, kCtTissues.back().mean);
  // What lies between lung or fat and bone really is soft tissue, and no rim.
  state.rims.last_class = kSoftTissue;
  prepare_samples(state, job.options.fit, job.stages);
  choose_start(state, job.options.fit);
  state.beta_factor = beta_factor_for_noise(state, job.options.fit);
  label_voxels(job, state, job.options.fit);
  dissolve_rims(state, job.options.fit, job.stages);
}

Scan upload_hounsfield(Job& job) {
  job.result.window = kSoftTissueWindow;
  Scan scan = upload(job.queue, job.inputs.image);
  require_hounsfield(scan, job.inputs.image);
  return scan;
}

struct Findings {
  Anatomy anatomy;
  std::optional<Compartments> compartments;
};

/// All that needs the blurred copy of the scan, which is freed before the fit.
Findings examine(Job& job, const Scan& whole) {
  const CtScan ct(whole);
  Findings found{find_anatomy(ct), std::nullopt};
  CtQuality judged = judge_ct(ct, found.anatomy);
  job.result.quality = std::move(judged.quality);
  job.result.warnings = std::move(judged.warnings);
  job.stages.end("body");
  if (job.options.wants(Output::structures)) {
    found.compartments = find_compartments(ct, found.anatomy);
    job.stages.end("compartments");
  }
  return found;
}

}  // namespace

void set_ct_defaults(FitOptions& options) {
  options.classes = kCtClasses;
  options.rims = kCtRimVoxels;
  // The classes are far apart, so annealing would find no better labels.
  options.mrf.optimizer = Optimizer::icm;
}

Model ct_classes() {
  Model model;
  for (const auto& [name, mean, sd] : kCtTissues) {
    model.classes.push_back(
        {static_cast<int>(model.classes.size() + 1), 1.0 / kCtClasses, {mean}, {sd * sd}, name});
  }
  return model;
}

void HounsfieldRecipe::check_channels(std::size_t channels) const {
  if (expects_tissues() && channels > 1)
    throw input_error("the ct preset takes one channel", "Give one volume, or leave out --preset");
}

Padding HounsfieldRecipe::padding() const {
  // Anatomy is found beyond a user's mask too, where padding would pass for air.
  const bool is_kept = !expects_tissues() || options().fit.outliers == Outliers::kept;
  return Recipe::padding() == Padding::none && !is_kept ? Padding::nonzero : Recipe::padding();
}

MemoryNeed CtByIntensityRecipe::memory(const JobShape& shape) const {
  return memory_for_outline(shape, options()) + Recipe::memory(shape);
}

void CtByIntensityRecipe::label(Job& job) const {
  FitState state =
      begin_with_given_classes(job, within_mask_of_patient(job, upload_hounsfield(job)));
  if (class_count(job, state) == kCtClasses) {
    label_tissues(job, state);
  } else {
    label_by_intensity(job, state);
  }
  measure_classes(job, state);
  make_maps(job, state);
  finish(job, state);
}

MemoryNeed CtRecipe::memory(const JobShape& shape) const {
  const MemoryNeed need = memory_for_anatomy(shape) + Recipe::memory(shape);
  return options().wants(Output::structures) ? need + memory_for_ct_structures(shape) : need;
}

void CtRecipe::label(Job& job) const {
  const Scan whole = upload_hounsfield(job);
  const auto [anatomy, compartments] = examine(job, whole);
  const Scan scan = options().mask == Mask::body ? within_outline(whole, anatomy.body.whole)
                                                 : within_mask_file(job, whole);
  FitState state = begin_with_given_classes(job, scan);
  label_tissues(job, state);
  apply_anatomy(anatomy, state.scan.labels);
  measure_classes(job, state);
  // A head has no lung, and a limb no air.
  job.result.may_lack_classes = true;
  if (compartments) {
    Scan tissues = state.input;
    tissues.labels = job.final_labels;
    job.result.label_volumes[Output::structures] =
        ct_structures(tissues, anatomy, *compartments, state.model);
    job.result.has_areas_of_structures = true;
    job.stages.end("structures");
  }
  // Dark lung is no air, and fatty marrow no fat.
  make_maps(job, state, [&] { return FractionMap::by_labels(state); });
  finish(job, state);
}

}  // namespace voxseg
