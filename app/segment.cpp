#include "app/labelling.hpp"
#include "app/presets.hpp"
#include "app/report.hpp"
#include "core/algo/start.hpp"
#include "core/error.hpp"
#include "core/io/claims.hpp"

namespace voxseg::app {
namespace {

/// What -k, a model, initial labels and priors say of the number of classes. They must agree.
class ClassCount {
 public:
  explicit ClassCount(std::optional<int> asked) : count_(asked) {}

  [[nodiscard]] std::optional<int> value() const { return count_; }

  void confirm(std::size_t count, const io::Path& source) {
    if (count < 2 || count > kMaxClasses) {
      throw input_error(fmt::format("segment fits 2 to 255 classes, and it has {}", count),
                        "Use 'voxseg classify'")
          .about(source);
    }
    if (count_ && std::cmp_not_equal(*count_, count)) {
      throw input_error(fmt::format("it has {} classes, and {} {}", count,
                                    is_asked_ ? "-k asks for" : "the priors are for", *count_),
                        is_asked_ ? "Leave out -k" : "Give a prior for each class")
          .about(source);
    }
    is_asked_ &= count_.has_value();
    count_ = static_cast<int>(count);
  }

 private:
  std::optional<int> count_;
  bool is_asked_ = true;
};

/// Takes the preset's classes if nothing else gives or contradicts them.
void settle_classes(const SegmentCommand& command, const ClassCount& count, SegmentOptions& options,
                    std::optional<Model>& start) {
  const bool is_presets =
      count.value().value_or(command.options.classes) == command.options.classes;
  options = command.options;
  options.classes = count.value().value_or(options.classes);
  if (!is_presets) forget_preset_classes(options);
  if (!command.anchors || !is_presets || start || command.subject.init) return;
  start = command.anchors;
  options.keep_model = !options.covariance && !options.partial_volume;
}

void check_hounsfield_input(const Labelling& labelling, const SegmentCommand& command,
                            Context& context) {
  if (labelling.subject().channels() > 1) {
    throw input_error("the ct preset takes one channel", "Give one volume, or leave out --preset")
        .about(command.subject.inputs.front());
  }
  if (labelling.loaded().lowest >= 0) {
    context.log.warn(
        "the ct preset needs Hounsfield units, and no voxel is below 0; if the scan has air or "
        "fat, it is in other units and the labels are wrong");
  }
}

/// Volumes of floats that the job holds at one time, at most.
std::size_t working_volumes(const SegmentOptions& options, std::size_t channels) {
  std::size_t volumes = options.denoise || options.bias ? 2 * channels : 0;
  for (const Map map : options.maps)
    volumes += volumes_of(map, static_cast<std::size_t>(options.classes), channels);
  return volumes;
}

}  // namespace

void run(const SegmentCommand& command, Context& context) {
  Labelling labelling(command, command.further, context);
  const Subject& subject = labelling.subject();
  const io::Path& input = command.subject.inputs.front();
  const Extent extent = subject.geometry().grid.extent;
  std::optional<Model>& start = labelling.model();
  ClassCount count(command.classes);
  if (subject.priors() > 0) count.confirm(subject.priors(), command.subject.priors.front());
  if (start) count.confirm(start->classes.size(), command.model.value());
  SegmentOptions options;
  settle_classes(command, count, options, start);
  concerning(input, [&] {
    io::require_memory(extent, 0, sizeof(float) * working_volumes(options, subject.channels()));
  });

  Image& image = labelling.load(segment_seconds(extent.voxels(), subject.channels(), options));
  if (options.range) check_hounsfield_input(labelling, command, context);
  const Buffer<PriorCode> priors = subject.load_priors(context);
  const std::optional<io::Path>& init = command.subject.init;
  const Survey survey = concerning(input, [&] {
    // A start needs no value of its own for each class.
    return survey_image(image, start || init || subject.priors() > 0 ? 2 : options.classes,
                        options.outliers);
  });
  if (init) {
    start = concerning(
        *init, [&] { return start_from_labels(image, survey, subject.load_init(context).span()); });
    count.confirm(start->classes.size(), *init);
    settle_classes(command, count, options, start);
  }
  options.covariance = covariance_for(options, image.channels(), start);
  Segmentation result = labelling.run([&](Device& device) {
    return segment(image, survey, options, device, start, priors.span());
  });
  options.mrf.beta = result.beta;
  labelling.write(result, {{"noise", noise_json(survey)},
                           {"options", json_of(options, command.preset, subject.priors() > 0)}});
}

}  // namespace voxseg::app
