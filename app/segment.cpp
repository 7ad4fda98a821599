#include "app/segment.hpp"

#include <iostream>

#include "app/presets.hpp"
#include "app/report.hpp"
#include "core/base/error.hpp"
#include "core/fit/start.hpp"
#include "core/io/memory.hpp"

namespace voxseg::app {
namespace {

/// Volumes of floats that corrections and maps hold at one time, at most.
std::size_t working_volumes(const SegmentOptions& options, std::size_t channels) {
  std::size_t volumes = options.denoise || options.bias ? 2 * channels : 0;
  for (const Map map : options.maps)
    volumes += volumes_of(map, static_cast<std::size_t>(options.classes), channels);
  return volumes;
}

}  // namespace

SegmentJob::SegmentJob(const SegmentCommand& command, DevicePool& devices, Context& context)
    : command_(command),
      context_(context),
      labelling_(command, command.further, devices, context),
      classes_(command.classes) {
  const Subject& subject = labelling_.subject();
  if (subject.priors() > 0) confirm_classes(subject.priors(), command.subject.priors.front());
  if (labelling_.model())
    confirm_classes(labelling_.model()->classes.size(), command.model.value());
  settle_options();
  concerning(command.subject.inputs.front(), [&] {
    if (options_.range && subject.channels() > 1)
      throw input_error("the ct preset takes one channel",
                        "Give one volume, or leave out --preset");
    io::require_memory(subject.geometry().grid.extent, 0,
                       sizeof(float) * working_volumes(options_, subject.channels()));
  });
}

void SegmentJob::confirm_classes(std::size_t count, const io::Path& source) {
  if (count < 2 || count > kMaxClasses) {
    throw input_error(fmt::format("segment fits 2 to 255 classes, and it has {}", count),
                      "Use 'voxseg classify'")
        .about(source);
  }
  if (classes_ && std::cmp_not_equal(*classes_, count)) {
    throw input_error(
        fmt::format("it has {} classes, and {} {}", count,
                    command_.classes ? "-k asks for" : "the priors are for", *classes_),
        command_.classes ? "Leave out -k" : "Give a prior for each class")
        .about(source);
  }
  classes_ = static_cast<int>(count);
}

/// Takes the preset's classes if nothing else gives or contradicts them.
void SegmentJob::settle_options() {
  options_ = command_.options;
  options_.classes = classes_.value_or(options_.classes);
  if (options_.classes != command_.options.classes) return forget_preset_classes(options_);
  if (!command_.anchors || command_.model || command_.subject.init) return;
  labelling_.model() = command_.anchors;
  options_.keep_model = !command_.options.covariance;
}

std::size_t SegmentJob::peak_bytes() const {
  const Subject& subject = labelling_.subject();
  const std::size_t floats = 2 * subject.channels() + working_volumes(options_, subject.channels());
  return subject.geometry().grid.extent.voxels() *
         (sizeof(float) * (floats + subject.priors()) + static_cast<std::size_t>(options_.classes));
}

Segmentation SegmentJob::run(Json& report, const std::function<void(int, int)>& on_sweep) {
  const Subject& subject = labelling_.subject();
  std::optional<Model>& start = labelling_.model();
  Image& image = labelling_.load(
      segment_seconds(subject.geometry().grid.extent.voxels(), subject.channels(), options_));
  if (options_.range && labelling_.loaded().lowest >= 0) {
    context_.log.warn(
        "the ct preset needs Hounsfield units, and no voxel is below 0; if the scan has air or "
        "fat, it is in other units and the labels are wrong");
  }
  if (options_.bias && labelling_.loaded().lowest < -0.25 * labelling_.loaded().highest) {
    context_.log.warn(
        "a bias field is a factor on magnitudes, and these values go far below 0; if they have "
        "been centred, use --no-bias");
  }
  const Buffer<PriorCode> priors = subject.load_priors(context_);
  const std::optional<io::Path>& init = command_.subject.init;
  const Survey survey = concerning(command_.subject.inputs.front(), [&] {
    // A start needs no value of its own for each class.
    return survey_image(image, start || init || subject.priors() > 0 ? 2 : options_.classes,
                        options_.outliers);
  });
  if (init) {
    start = concerning(*init, [&] {
      return start_from_labels(image, survey, subject.load_init(context_).span());
    });
    confirm_classes(start->classes.size(), *init);
    settle_options();
  }
  options_.covariance = covariance_for(options_, image.channels(), start);
  options_.on_sweep = on_sweep;
  Segmentation result = labelling_.run([&](Device& device) {
    return segment(image, survey, options_, device, start, priors.span());
  });
  const auto is_zeros = [least = 0.01 * labelling_.loaded().highest](const ClassSummary& row) {
    return std::abs(row.mean[0]) + row.sd[0] < least;
  };
  if (!command_.subject.mask && std::ranges::any_of(result.classes, is_zeros))
    context_.log.info("a class holds little but zeros; --mask nonzero would leave them out");
  options_.mrf.beta = result.beta;
  report["noise"] = noise_json(survey);
  report["options"] = json_of(options_, command_.preset, subject.priors() > 0);
  context_.log.debug("noise {}, options {}", report["noise"].dump(), report["options"].dump());
  labelling_.write_results(result);
  return result;
}

void run(const SegmentCommand& command, Context& context) {
  DevicePool devices(command.device, 1, context.log);
  SegmentJob job(command, devices, context);
  Json report;
  std::optional<Progress> progress;
  const Segmentation result = job.run(report, [&](int done, int expected) {
    if (!progress) progress.emplace(context.console, "sweeps");
    progress->update(static_cast<std::size_t>(done), static_cast<std::size_t>(expected), 1);
  });
  progress.reset();
  job.labelling().commit(result, report);
  std::cout << class_table(result.classes);
}

}  // namespace voxseg::app
