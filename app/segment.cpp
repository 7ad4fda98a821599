#include "app/labelling.hpp"
#include "app/report.hpp"
#include "core/algo/start.hpp"
#include "core/error.hpp"

namespace voxseg::app {
namespace {

/// The number of classes in a start, which -k may only confirm.
int classes_of(const Model& start, const SegmentCommand& command) {
  const std::size_t count = start.classes.size();
  if (count < 2 || count > kMaxClasses) {
    throw input_error(fmt::format("segment fits 2 to 255 classes, and it has {}", count),
                      "Use 'voxseg classify'");
  }
  if (command.classes && std::cmp_not_equal(*command.classes, count)) {
    throw input_error(fmt::format("it has {} classes, and -k asks for {}", count, *command.classes),
                      "Leave out -k");
  }
  return static_cast<int>(count);
}

}  // namespace

void run(const SegmentCommand& command, Context& context) {
  Labelling labelling(command, command.save_model, context);
  const Subject& subject = labelling.subject();
  std::optional<Model>& start = labelling.model();
  SegmentOptions options = command.options;
  options.classes = command.classes.value_or(options.classes);
  if (start)
    options.classes =
        concerning(command.model.value(), [&] { return classes_of(*start, command); });

  Image& image = labelling.load(
      segment_seconds(subject.geometry().grid.extent.voxels(), subject.channels(), options));
  const std::optional<io::Path>& init = command.subject.init;
  const Survey survey = concerning(command.subject.inputs.front(), [&] {
    // A start needs no value of its own for each class.
    return survey_image(image, start || init ? 2 : options.classes, options.outliers);
  });
  if (init) {
    concerning(*init, [&] {
      start = start_from_labels(image, survey, subject.load_init(context).span());
      options.classes = classes_of(*start, command);
    });
  }
  options.covariance = covariance_for(options, image.channels(), start);
  labelling.finish([&](Device& device) { return segment(image, survey, options, device, start); },
                   json_of(options));
}

}  // namespace voxseg::app
