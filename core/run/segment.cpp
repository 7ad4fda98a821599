#include "core/run/segment.hpp"

#include "core/base/error.hpp"
#include "core/fit/start.hpp"
#include "core/io/memory.hpp"
#include "core/run/options/values.hpp"
#include "core/run/report.hpp"

namespace voxseg::run {
namespace {

/// Volumes of floats that corrections and maps hold at one time, at most.
std::size_t working_volumes(const SegmentOptions& options, std::size_t channels) {
  std::size_t volumes = options.denoise || options.bias ? 2 * channels : 0;
  for (const Map map : options.maps)
    volumes += volumes_of(map, static_cast<std::size_t>(options.classes), channels);
  return volumes;
}

}  // namespace

SegmentJob::SegmentJob(const SegmentRequest& request, DevicePool& devices, Context& context)
    : request_(request),
      context_(context),
      labelling_(request, request.further, devices, context),
      expected_(resolve(request, labelling_.subject(), labelling_.model())) {
  const Subject& subject = labelling_.subject();
  const SegmentOptions& options = expected_.options;
  concerning(request.subject.inputs.front(), [&] {
    if (options.range && subject.channels() > 1)
      throw input_error("the ct preset takes one channel",
                        "Give one volume, or leave out --preset");
    io::require_memory(subject.geometry().grid.extent, 0,
                       sizeof(float) * working_volumes(options, subject.channels()));
  });
}

std::size_t SegmentJob::peak_bytes() const {
  const Subject& subject = labelling_.subject();
  const SegmentOptions& options = expected_.options;
  const std::size_t floats = 2 * subject.channels() + working_volumes(options, subject.channels());
  return subject.geometry().grid.extent.voxels() *
         (sizeof(float) * (floats + subject.priors()) + static_cast<std::size_t>(options.classes));
}

void SegmentJob::warn_of_values() const {
  if (expected_.options.range && labelling_.loaded().lowest >= 0) {
    context_.log.warn(
        "the ct preset needs Hounsfield units, and no voxel is below 0; if the scan has air or "
        "fat, it is in other units and the labels are wrong");
  }
  if (expected_.options.bias && labelling_.loaded().lowest < -0.25 * labelling_.loaded().highest) {
    context_.log.warn(
        "a bias field is a factor on magnitudes, and these values go far below 0; if they have "
        "been centred, use --no-bias");
  }
}

Resolved SegmentJob::resolve_with_init(Image& image, const Survey& survey) const {
  const Subject& subject = labelling_.subject();
  return resolve(request_, subject, concerning(request_.subject.init.value(), [&] {
                   return start_from_labels(image, survey, subject.load_init(context_).span());
                 }));
}

Segmentation SegmentJob::run(Json& report, const OnSweep& on_sweep) {
  const Subject& subject = labelling_.subject();
  Image& image = labelling_.load(segment_seconds(subject.geometry().grid.extent.voxels(),
                                                 subject.channels(), expected_.options));
  warn_of_values();
  const Buffer<PriorCode> priors = subject.load_priors(context_);
  const bool has_init = request_.subject.init.has_value();
  const Survey survey = concerning(request_.subject.inputs.front(), [&] {
    // A start needs no value of its own for each class.
    const bool has_start = expected_.start || has_init || subject.priors() > 0;
    return survey_image(image, has_start ? 2 : expected_.options.classes,
                        expected_.options.outliers);
  });
  const Resolved resolved = has_init ? resolve_with_init(image, survey) : expected_;
  Segmentation result = labelling_.run([&](Device& device) {
    SegmentOptions watched = resolved.options;
    watched.on_sweep = on_sweep;
    return segment(image, survey, watched, device, resolved.start, priors.span());
  });
  const auto is_zeros = [least = 0.01 * labelling_.loaded().highest](const ClassSummary& row) {
    return std::abs(row.mean[0]) + row.sd[0] < least;
  };
  if (!request_.subject.mask && std::ranges::any_of(result.classes, is_zeros))
    context_.log.info("a class holds little but zeros; --mask nonzero would leave them out");
  SegmentOptions in_force = resolved.options;
  in_force.mrf.beta = result.beta;
  report["noise"] = noise_json(survey);
  report["options"] = reported_options(request_, in_force);
  context_.log.debug("noise {}, options {}", report["noise"].dump(), report["options"].dump());
  labelling_.write_results(result);
  return result;
}

Segmentation segment_files(const SegmentRequest& request, Context& context,
                           const OnSweep& on_sweep) {
  DevicePool devices(request.device, 1, context.log);
  SegmentJob job(request, devices, context);
  Json report;
  Segmentation result = job.run(report, on_sweep);
  job.labelling().commit(result, report);
  return result;
}

}  // namespace voxseg::run
