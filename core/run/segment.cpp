#include "core/run/segment.hpp"

#include "core/base/error.hpp"
#include "core/fit/body/hounsfield.hpp"
#include "core/fit/body/specimen.hpp"
#include "core/fit/head/checks.hpp"
#include "core/fit/head/given_classes.hpp"
#include "core/fit/start.hpp"
#include "core/io/claims.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/run/options/values.hpp"
#include "core/run/report.hpp"

namespace voxseg::run {
namespace {

/// Volumes of floats that corrections and maps hold at one time, at most.
std::size_t working_volumes(const SegmentOptions& options, const Subject& subject) {
  const std::size_t channels = subject.channels();
  std::size_t volumes = options.denoise || options.bias ? 2 * channels : 0;
  volumes += (options.numbers_components ? 2 : 0) + (options.range ? 1 : 0);
  return volumes + held_map_volumes(options, subject.geometry().grid.extent, channels);
}

/// Unless that would leave nothing to fit.
Volume<Label> ignoring_too(const Scan& scan, const Volume<Label>& ignored, const Region& more) {
  const Region all = ignored.count() > 0 ? more | select(scan, ignored, 1, kMaxClasses) : more;
  const Region fitted = inside_of(scan) - all;
  if (voxels_in(fitted) == 0) return ignored;
  Volume<Label> flags = with_own_labels(scan).labels;
  paint(fitted, kOutside, flags);
  return flags;
}

/// Whether more than noise and a few spikes lie far below 0.
bool is_centred(const io::LoadedImage& loaded, std::span<const Label> mask) {
  if (loaded.lowest >= -0.25 * loaded.highest) return false;
  const Image& image = loaded.image;
  std::size_t all = 0;
  std::size_t below = 0;
  for (std::size_t channel = 0; channel < image.channels(); ++channel) {
    image.with_channel(channel, [&](auto samples) {
      for (std::size_t i = 0; i < samples.size(); i += samples.size() >> 16 | 1) {
        const double value = image.calibrations[channel].value(samples[i]);
        if (image.labels[i] == kOutside || (!mask.empty() && mask[i] == kOutside) || value == 0)
          continue;
        ++all;
        below += value < std::min(-0.1 * loaded.highest, 0.0) ? 1 : 0;
      }
    });
  }
  return 30 * below > all;
}

std::vector<std::string> warnings_of(const HeadPlace& place) {
  constexpr double kNearlyAll = 0.9;
  std::vector<std::string> warnings;
  if (!place.agrees_with_axes)
    warnings.emplace_back("the head does not lie as its header says; the labels allow for that");
  if (place.seen < kNearlyAll) {
    warnings.push_back(fmt::format(
        "the scan covers {:.0f} % of the cranium, so the tissues' volumes are of that part",
        100 * place.seen));
  }
  return warnings;
}

}  // namespace

SegmentJob::SegmentJob(const SegmentRequest& request, DevicePool& devices, SharedAtlas& atlas,
                       Context& context)
    : request_(request),
      atlas_(atlas),
      context_(context),
      labelling_(request, request.further, VoxelOrder::standard, devices, context),
      expected_(resolve(request, labelling_.subject(), labelling_.model())) {
  const Subject& subject = labelling_.subject();
  const SegmentOptions& options = expected_.options;
  if (const auto file = atlas_file(request.atlas))
    io::check_not_inputs(paths_of(outputs_of(request, request.further)), {*file});
  concerning(request.subject.inputs.front(), [&] {
    if (options.range && subject.channels() > 1)
      throw input_error("the ct preset takes one channel",
                        "Give one volume, or leave out --preset");
    if (!options.thresholds.empty() && subject.channels() > 1)
      throw input_error("--thresholds takes one channel", "Give one volume, or leave it out");
    if (request.further.structures &&
        !(subject.geometry().is_placed && subject.geometry().knows_sides)) {
      throw input_error(subject.geometry().nifti && subject.geometry().is_placed
                            ? "its sform and its qform disagree about left and right"
                            : "it states no orientation, so left and right are not known",
                        "Correct its header, or leave out --structures");
    }
    if (request.further.structures && !subject.geometry().uneven_slices.empty())
      throw input_error("its slices are uneven, so its structures would be misplaced",
                        "Resample it first, or leave out --structures");
    io::require_memory(subject.geometry().grid.extent, 0,
                       sizeof(float) * working_volumes(options, subject));
  });
}

std::size_t SegmentJob::peak_bytes() const {
  const Subject& subject = labelling_.subject();
  const SegmentOptions& options = expected_.options;
  const std::size_t floats = 2 * subject.channels() + working_volumes(options, subject);
  const std::size_t voxel_bytes =
      sizeof(float) * (floats + subject.priors()) + static_cast<std::size_t>(options.classes);
  const std::size_t voxels = subject.geometry().grid.extent.voxels();
  if (!expected_.registers_atlas()) return voxels * voxel_bytes;
  // The registration's samples; and each tissue's prior and part, and the masks.
  constexpr std::size_t kSamplesBytes = std::size_t{64} << 20;
  return kSamplesBytes + voxels * (voxel_bytes + std::size_t{2} * kTissues + 3);
}

void SegmentJob::check_values() const {
  if (expected_.options.bias && is_centred(labelling_.loaded(), labelling_.mask())) {
    throw input_error("a bias field is a factor on magnitudes, and its values go far below 0",
                      "Give the scan as it was before it was centred, or add --no-bias")
        .about(request_.subject.inputs.front());
  }
}

bool SegmentJob::unmixes_specimen() const {
  const SegmentOptions& options = expected_.options;
  return request_.subject.wants_body() && !request_.preset &&
         (options.partial_volume || options.maps.contains(Map::fractions));
}

Demand SegmentJob::demand(const Inputs& inputs) const {
  const bool ignores = inputs.ignored.size() > 0 || unmixes_specimen();
  SegmentOptions most = expected_.options;
  if (inputs.init.size() > 0) {
    std::vector<std::uint8_t> is_given(kAllCodes);
    for (const std::uint16_t label : inputs.init) is_given[label] = 1;
    const auto count = std::count(is_given.begin() + 1, is_given.end(), 1);
    most.classes = std::min(static_cast<int>(count), kMaxClasses);
  }
  Demand demand = expected_.registers_atlas()
                      ? demand_for_head(inputs.image, most, atlas_.get(), ignores)
                      : demand_to_segment(inputs.image, most, inputs.priors.size() > 0, ignores);
  const Extent extent = demand.extent;
  if (expected_.has_anatomy || request_.subject.wants_body())
    demand.voxel_bytes += 2 * sizeof(Level) + region_voxel_bytes(extent, kAnatomyRegions);
  return demand;
}

std::optional<Anatomy> SegmentJob::mask_body(Scan& scan, Stages& stages) const {
  if (const auto reason =
          expected_.options.range ? why_not_hounsfield(drawn_values(scan)) : std::nullopt) {
    throw input_error("the ct preset needs Hounsfield units, and " + *reason,
                      "Give the scan as the scanner stored it, or leave out --preset");
  }
  std::optional<Anatomy> anatomy;
  if (expected_.has_anatomy) anatomy = find_anatomy(scan);
  if (request_.subject.wants_body()) {
    const Region body = anatomy ? anatomy->body.whole : find_specimen(scan);
    if (voxels_in(body) == 0)
      throw input_error("no body stands out in it", "Give a mask of your own, or --mask none");
    scan = masked(scan, body);
  }
  if (anatomy || request_.subject.wants_body()) stages.end("body");
  return anatomy;
}

Resolved SegmentJob::resolve_with(const Scan& scan, const Survey& survey,
                                  std::span<const std::uint16_t> init) const {
  if (init.empty()) return expected_;
  return resolve(request_, labelling_.subject(), concerning(request_.subject.init.value(), [&] {
                   return start_from_labels(scan, survey, init);
                 }));
}

std::optional<Head> SegmentJob::place_atlas(Scan& scan, const Volume<Label>& ignored,
                                            Stages& stages, Json& report) {
  const bool has_structures = request_.further.structures.has_value();
  // The words for a mask have taken effect as the scan was read.
  const Volume<Label> mask = labelling_.mask().empty() && request_.subject.mask
                                 ? scan.labels
                                 : scan.queue->upload(scan.grid.extent, labelling_.mask());
  std::variant<Head, NoHead> found =
      find_head(scan, atlas_.get(),
                {mask, ignored, has_structures, labelling_.loaded().no_data_voxels == 0}, stages);
  if (const NoHead* none = std::get_if<NoHead>(&found)) {
    if (none->may_be_one) throw misfit(none->reason);
    if (request_.atlas || has_structures) {
      throw input_error(
          "it is no human head: " + none->reason,
          fmt::format("Check its voxel size, or leave out {} to label it by intensity alone",
                      has_structures ? "--structures" : "--atlas"));
    }
    report["atlas"] = {{"used", false}, {"reason", none->reason}};
    atlas_warnings_ = {"it is labelled by intensity alone, as it is no human head: " +
                       none->reason};
    return std::nullopt;
  }
  Head& head = std::get<Head>(found);
  if (has_structures && !head.place.agrees_with_axes) {
    throw input_error("the head does not lie as its header says, so left and right are not known",
                      "Correct its orientation, or leave out --structures");
  }
  report.update(head_json(head.place));
  atlas_warnings_ = warnings_of(head.place);
  scan = head.scan;
  return std::move(head);
}

bool SegmentJob::mask_brain(Scan& scan, const Volume<Label>& ignored, const Inputs& inputs,
                            Stages& stages) {
  const std::variant<Head, NoHead> found = find_head(
      scan, atlas_.get(), {{}, ignored, false, labelling_.loaded().no_data_voxels == 0}, stages);
  // No error, as the user's classes may be meant for a monkey.
  if (const NoHead* none = std::get_if<NoHead>(&found)) {
    atlas_warnings_ = {fmt::format(
        "the atlas finds no human brain ({}), so all of it is labelled; a --mask would narrow that",
        none->reason)};
    return false;
  }
  const Head& head = std::get<Head>(found);
  atlas_warnings_ = warnings_of(head.place);
  if (head.is_stripped ||
      has_class_beyond(scan, head.scan, {inputs.priors.span(), inputs.init.span()}))
    return false;
  scan = head.scan;
  return true;
}

Segmentation SegmentJob::run_on(Queue& queue, const Inputs& inputs, Stages stages, Json& report,
                                const OnSweep& on_sweep) {
  // A head and a body are found in the whole scan, whatever is to be labelled.
  const bool masks_later = expected_.has_atlas || expected_.options.range;
  Scan scan =
      upload(queue, inputs.image, masks_later ? std::span<const Label>() : labelling_.mask());
  Volume<Label> ignored = queue.upload(scan.grid.extent, inputs.ignored.span());
  const std::optional<Anatomy> anatomy = mask_body(scan, stages);
  const std::optional<Head> head =
      expected_.has_atlas ? place_atlas(scan, ignored, stages, report) : std::nullopt;
  const bool has_brain = expected_.masks_by_atlas && mask_brain(scan, ignored, inputs, stages);
  if (expected_.why_no_atlas) {
    report["atlas"] = {
        {"used", false},
        {"reason", *expected_.why_no_atlas + (has_brain ? ", so it only found the brain" : "")}};
  }
  if (masks_later && !head && !labelling_.mask().empty())
    scan = masked(scan, queue.upload(scan.grid.extent, labelling_.mask()));
  if (!head && !has_brain && request_.subject.leaves_out_zeros && !request_.subject.mask) {
    if (const std::optional<Region> object = above_ripples(scan)) scan = masked(scan, *object);
  }
  if (!expected_.options.thresholds.empty()) {
    SegmentOptions options = expected_.options;
    options.keeps_sample = request_.preview.has_value();
    report["options"] = reported_options(request_, options, false);
    return threshold(scan, inputs.image, options, std::move(stages));
  }

  std::optional<Region> surface;
  if (unmixes_specimen()) {
    surface = with_neighbours(with_neighbours(~inside_of(scan)));
    ignored = ignoring_too(scan, ignored, *surface);
  }

  // A start needs no value of its own for each class.
  const bool has_start =
      head || expected_.start || inputs.init.size() > 0 || inputs.priors.size() > 0;
  std::optional<Scan> fitted = without(scan, ignored);
  const Survey survey =
      survey_scan(*fitted, has_start ? 2 : expected_.options.classes, expected_.options.outliers);
  Resolved resolved = resolve_with(*fitted, survey, inputs.init.span());
  fitted.reset();
  // Otherwise the cortex would have a rim of white matter.
  if (head && head->is_white_between)
    resolved.options.rims = std::max(resolved.options.label_rims(), 2);
  resolved.options.on_sweep = on_sweep;
  resolved.options.keeps_sample = request_.preview.has_value();
  Segmentation result = segment(
      scan, inputs.image, survey, resolved.options,
      {resolved.start, inputs.priors.span(), head ? &*head : nullptr, ignored,
       anatomy ? &*anatomy : nullptr, surface ? &*surface : nullptr, labelling_.map_writer()},
      std::move(stages));
  resolved.options.mrf.beta = result.beta;
  report["noise"] = noise_json(survey);
  report["options"] = reported_options(request_, resolved.options, head.has_value());
  return result;
}

Segmentation SegmentJob::run(Json& report, const OnSweep& on_sweep) {
  const Subject& subject = labelling_.subject();
  if (expected_.registers_atlas()) atlas_.start();
  Image& image =
      labelling_.load(segment_seconds(subject.geometry().grid.extent.voxels(), subject.channels(),
                                      expected_.options) +
                          (expected_.registers_atlas() ? head_seconds(subject.geometry().grid) : 0),
                      static_cast<std::size_t>(expected_.options.classes));
  const SegmentOptions& options = expected_.options;
  // A user's mask says what counts, but a CT's anatomy is found beyond it.
  const bool is_masked = request_.subject.mask == kNoMask || !labelling_.mask().empty();
  if ((options.range || !is_masked) && !expected_.has_atlas && options.outliers != Outliers::kept)
    labelling_.leave_out_padding(!is_masked &&
                                 (options.thresholds.empty() || request_.subject.wants_body()));
  check_values();
  const Inputs inputs{image, subject.load_priors(context_),
                      request_.subject.init ? subject.load_init(context_) : Buffer<std::uint16_t>(),
                      subject.load_ignored(context_)};
  Segmentation result = labelling_.run(demand(inputs), [&](Queue& queue, Stages stages) {
    return run_on(queue, inputs, std::move(stages), report, on_sweep);
  });
  for (const std::string& warning : atlas_warnings_) context_.warn("{}", warning);
  const auto is_zeros = [least = 0.01 * labelling_.loaded().highest](const ClassSummary& row) {
    return std::abs(row.mean[0]) + row.sd[0] < least;
  };
  if (!request_.subject.mask && !request_.preset && std::ranges::any_of(result.classes, is_zeros))
    context_.log.info("a class holds little but zeros; --mask nonzero would leave them out");
  context_.log.debug("noise {}, options {}", report.value("noise", Json()).dump(),
                     report["options"].dump());
  const double even_ml = volume_of(result.classes);
  labelling_.write_results(result);
  if (report.contains("intracranial_ml") && !subject.geometry().uneven_slices.empty())
    report["intracranial_ml"] =
        report["intracranial_ml"].get<double>() * volume_of(result.classes) / even_ml;
  return result;
}

Finished segment_files(const SegmentRequest& request, Context& context, const OnSweep& on_sweep) {
  DevicePool devices(request.device, 1, context.log);
  SharedAtlas atlas(request.atlas);
  SegmentJob job(request, devices, atlas, context);
  Json report;
  const Segmentation result = job.run(report, on_sweep);
  return job.labelling().finish(result, report);
}

}  // namespace voxseg::run
