#include "core/run/segment.hpp"

#include "core/base/error.hpp"
#include "core/io/claims.hpp"
#include "core/measure/surface/surface.hpp"
#include "core/model/magnitudes.hpp"
#include "core/recipes/brain/brain_recipe.hpp"
#include "core/run/options/idle.hpp"
#include "core/run/options/values.hpp"
#include "core/run/report.hpp"

namespace voxseg::run {
namespace {

/// Distances are measured as if the axes were at right angles.
void check_fit_for_thickness(const Grid& grid) {
  // A length is then off by up to half of this cosine, which is the error of the balls' radii.
  constexpr double kMostCosine = 0.1;
  for (std::size_t i = 0; i < 3; ++i) {
    const std::size_t j = (i + 1) % 3;
    if (grid.extent.axes()[i] == 1 || grid.extent.axes()[j] == 1 ||
        std::abs(dot(grid.steps[i], grid.steps[j])) <=
            kMostCosine * length(grid.steps[i]) * length(grid.steps[j]))
      continue;
    throw input_error("its axes are sheared, as by a tilted gantry, so thicknesses would be wrong",
                      "Resample it onto axes at right angles, or leave out --thickness");
  }
}

}  // namespace

SegmentJob::SegmentJob(const SegmentRequest& request, DevicePool& devices, SharedAtlas& atlas,
                       Context& context)
    : request_(request),
      context_(context),
      labelling_(request, VoxelOrder::standard, devices, context),
      recipe_(choose_recipe(request, labelling_.subject().channels(), labelling_.subject().priors(),
                            labelling_.model(), atlas)) {
  if (request.atlas_file)
    io::check_not_inputs(paths_of(files_of(request)), {request.atlas_file->name});
  if (request.parcel_atlas)
    io::check_not_inputs(paths_of(files_of(request)), {*request.parcel_atlas});
  concerning(request.subject.inputs.front(), [&] { check_headers(); });
}

JobShape SegmentJob::shape() const {
  const Subject& subject = labelling_.subject();
  JobShape shape{subject.geometry().grid, subject.channels(),
                 sizeof(std::uint16_t),   static_cast<std::size_t>(recipe_->options().fit.classes),
                 subject.priors() > 0,    request_.subject.ignore.has_value()};
  if (shape.channels > 1) shape.sample_bytes = shape.float_bytes();
  return shape;
}

void SegmentJob::check_headers() const {
  const io::Geometry& geometry = labelling_.subject().geometry();
  recipe_->check_channels(labelling_.subject().channels());
  const std::optional<std::string> with_sides = option_with_sides(request_);
  if (with_sides && recipe_->needs_sides() && !(geometry.is_placed && geometry.knows_sides)) {
    throw input_error(geometry.nifti && geometry.nifti->qform_code > 0
                          ? "its sform and its qform disagree about left and right"
                          : "it states no orientation, so left and right are not known",
                      "Correct its header, or leave out " + *with_sides);
  }
  if (request_.outputs.contains(Output::thickness)) check_fit_for_thickness(geometry.grid);
  if (request_.outputs.contains(Output::mesh)) check_grid_for_surfaces(geometry.grid);
  recipe_->check_grid(geometry.grid);
  const MemoryNeed need = recipe_->memory(shape());
  io::require_memory(geometry.grid.extent, 0, need.voxel_bytes() - need.occasional);
}

std::size_t SegmentJob::peak_bytes() const {
  // The samples may prove to be floats, and the priors are read as floats.
  JobShape most = shape();
  most.sample_bytes = most.float_bytes();
  const std::size_t voxel_bytes =
      recipe_->memory(most).voxel_bytes() + sizeof(float) * labelling_.subject().priors() +
      (request_.outputs.contains(Output::mesh) ? kSurfaceVoxelBytes : 0);
  // The host has copies of a registration's samples, and their lists.
  return most.grid.extent.voxels() * voxel_bytes + recipe_->table_bytes(most);
}

Inputs SegmentJob::load(Overlays& overlays) {
  const Subject& subject = labelling_.subject();
  recipe_->prepare();
  Image& image = labelling_.load(recipe_->cpu_seconds(shape()), shape().classes);
  const bool has_zeros_for_gaps = image.channels() > 1 && request_.subject.gaps == io::Gaps::zero;
  if (const Padding padding = recipe_->padding(); padding != Padding::none)
    labelling_.leave_out_padding(padding == Padding::any && !has_zeros_for_gaps);
  const io::LoadedImage& loaded = labelling_.loaded();
  Inputs inputs{.image = image,
                .mask = labelling_.mask(),
                .lacks_only_zeros = loaded.no_data_voxels == 0,
                .is_centred = is_centred(image, labelling_.mask(), loaded.lowest, loaded.highest)};
  concerning(request_.subject.inputs.front(), [&] { recipe_->check_values(inputs); });
  overlays.priors = subject.load_priors(context_);
  if (request_.subject.init) overlays.init = subject.load_init(context_);
  overlays.ignored = subject.load_ignored(context_);
  inputs.priors = overlays.priors.span();
  inputs.init = overlays.init.span();
  inputs.ignored = overlays.ignored.span();
  return inputs;
}

std::optional<VisitSurvey> SegmentJob::survey(std::optional<std::size_t> lead) {
  const auto& recipe = dynamic_cast<const BrainRecipe&>(*recipe_);
  Overlays overlays;
  const Inputs inputs = load(overlays);
  std::optional<VisitSurvey> survey;
  labelling_.run(recipe.demand(inputs), [&](Queue& queue, const StageLog& /*stages*/) {
    survey = recipe.survey(queue, inputs, lead);
    return Segmentation{};
  });
  return survey;
}

Segmentation SegmentJob::run(Json& report, const OnSweep& on_sweep, const SubjectVisit* visit) {
  Overlays overlays;
  Inputs inputs = load(overlays);
  inputs.on_map = labelling_.map_writer();
  inputs.on_sweep = on_sweep;
  inputs.visit = visit;
  const Subject& subject = labelling_.subject();
  const io::LoadedImage& loaded = labelling_.loaded();
  Segmentation result = labelling_.run(recipe_->demand(inputs), [&](Queue& queue, StageLog stages) {
    return recipe_->run(queue, inputs, std::move(stages));
  });
  for (const std::string& warning : result.warnings) context_.warn("{}", warning);
  warn_of_idle_options(request_, subject, result, context_);
  const auto is_zeros = [least = 0.01 * loaded.highest](const ClassSummary& row) {
    return std::abs(row.mean[0]) + row.sd[0] < least;
  };
  if (!request_.subject.mask && !request_.preset && !result.atlas &&
      std::ranges::any_of(result.classes, is_zeros))
    context_.log.info("a class holds little but zeros; --mask nonzero would leave them out");
  labelling_.write_results(result);
  report.update(fit_json(result));
  for (const Affine& map : labelling_.alignments()) report["alignments"].push_back(json_of(map));
  report["options"] = reported_options(request_, result.in_force, result.atlas.has_value());
  context_.log.debug("noise {}, options {}", report.value("noise", Json()).dump(),
                     report["options"].dump());
  return result;
}

Finished segment_files(const SegmentRequest& request, Context& context, const OnSweep& on_sweep) {
  DevicePool devices(request.device, 1, context.log);
  SharedAtlas atlas(request.atlas_file);
  SegmentJob job(request, devices, atlas, context);
  Json report = Json::object();
  const Segmentation result = job.run(report, on_sweep);
  return job.labelling().finish(result, report);
}

}  // namespace voxseg::run
