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

Demand SegmentJob::demand(const Image& image, std::span<const std::uint16_t> init) const {
  SegmentOptions most = expected_.options;
  if (!init.empty()) {
    std::vector<std::uint8_t> is_given(kAllCodes);
    for (const std::uint16_t label : init) is_given[label] = 1;
    const auto count = std::count(is_given.begin() + 1, is_given.end(), 1);
    most.classes = std::min(static_cast<int>(count), kMaxClasses);
  }
  return demand_to_segment(image, most, labelling_.subject().priors() > 0);
}

Resolved SegmentJob::resolve_with(const Scan& scan, const Survey& survey,
                                  std::span<const std::uint16_t> init) const {
  if (init.empty()) return expected_;
  return resolve(request_, labelling_.subject(), concerning(request_.subject.init.value(), [&] {
                   return start_from_labels(scan, survey, init);
                 }));
}

Segmentation SegmentJob::run(Json& report, const OnSweep& on_sweep) {
  const Subject& subject = labelling_.subject();
  Image& image = labelling_.load(segment_seconds(subject.geometry().grid.extent.voxels(),
                                                 subject.channels(), expected_.options));
  warn_of_values();
  const Buffer<PriorCode> priors = subject.load_priors(context_);
  const Buffer<std::uint16_t> init =
      request_.subject.init ? subject.load_init(context_) : Buffer<std::uint16_t>();
  // A start needs no value of its own for each class.
  const bool has_start = expected_.start || init.size() > 0 || subject.priors() > 0;
  Segmentation result =
      labelling_.run(demand(image, init.span()), [&](const Scan& scan, Stages stages) {
        const Survey survey = survey_scan(scan, has_start ? 2 : expected_.options.classes,
                                          expected_.options.outliers);
        Resolved resolved = resolve_with(scan, survey, init.span());
        resolved.options.on_sweep = on_sweep;
        resolved.options.keeps_sample = request_.preview.has_value();
        Segmentation own = segment(scan, image, survey, resolved.options,
                                   {resolved.start, priors.span()}, std::move(stages));
        resolved.options.mrf.beta = own.beta;
        report["noise"] = noise_json(survey);
        report["options"] = reported_options(request_, resolved.options);
        return own;
      });
  const auto is_zeros = [least = 0.01 * labelling_.loaded().highest](const ClassSummary& row) {
    return std::abs(row.mean[0]) + row.sd[0] < least;
  };
  if (!request_.subject.mask && std::ranges::any_of(result.classes, is_zeros))
    context_.log.info("a class holds little but zeros; --mask nonzero would leave them out");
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
