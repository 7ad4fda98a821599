#include "app/labelling.hpp"

#include <algorithm>
#include <iostream>

#include "app/report.hpp"
#include "core/algo/recovery.hpp"
#include "core/error.hpp"
#include "core/io/model_file.hpp"
#include "core/io/volume_writer.hpp"

namespace voxseg::app {
namespace {

std::vector<io::Path> checked_outputs(const LabellingCommand& command,
                                      const std::optional<io::Path>& model) {
  std::vector<io::Path> outputs{command.output};
  if (command.report) outputs.push_back(*command.report);
  if (model) outputs.push_back(*model);
  io::output_format(command.output);
  io::check_outputs(outputs);
  return outputs;
}

}  // namespace

Labelling::Labelling(const LabellingCommand& command, const std::optional<io::Path>& model_output,
                     Context& context)
    : command_(command),
      model_output_(model_output),
      context_(context),
      outputs_(checked_outputs(command, model_output)),
      subject_(command.subject) {
  io::check_not_inputs(outputs_, subject_.files());
  const std::string loss =
      io::check_fits_format(command.output, subject_.geometry(), io::VoxelType::uint16);
  if (!loss.empty()) context.log.warn("{}", loss);
  if (command.model) read_model(*command.model);
}

void Labelling::read_model(const io::Path& path) {
  io::check_not_inputs(outputs_, {path});
  std::vector<std::string> warnings;
  model_ = io::read_model(path, warnings);
  for (const std::string& warning : warnings) context_.log.warn("the model: {}", warning);
  if (model_->channels() != subject_.channels()) {
    throw input_error(fmt::format("each class's \"mean\" has {} channels, and the input has {}",
                                  model_->channels(), subject_.channels()),
                      "Give the channels that the model was made for, in their order")
        .about(path);
  }
}

Image& Labelling::load(double cpu_seconds) {
  starting_ = start_device(command_.device, cpu_seconds);
  loaded_ = subject_.load(context_);
  return loaded_.image;
}

void Labelling::finish(const std::function<Segmentation(Device&)>& job, const Json& options) {
  const StageRecord read{"read", 1, "done", reading_.seconds()};
  const ChosenDevice chosen = starting_.get();
  context_.log.info("using {}", chosen.explanation);
  Segmentation result = concerning(command_.subject.inputs.front(), [&] {
    return run_job(*chosen.device,
                   command_.device.kind == DeviceKind::automatic ? Fallback::cpu : Fallback::none,
                   job, [&](const std::string& text) { context_.log.warn("{}", text); });
  });
  log_result(result);

  const Stopwatch writing;
  io::write_volume(context_.outputs, command_.output, subject_.geometry(),
                   result.wide_labels.size() > 0 ? io::label_data(result.wide_labels)
                                                 : io::label_data(loaded_.image.labels));
  if (model_output_) context_.outputs.write(*model_output_, {io::model_text(result.model)});
  result.stages.insert(result.stages.begin(), read);
  result.stages.push_back({"write", 1, "done", writing.seconds()});
  if (command_.report)
    context_.outputs.write(*command_.report, {report_of(result, loaded_, options)});
  context_.outputs.commit();
  std::cout << class_table(result.classes);
}

void Labelling::log_result(const Segmentation& result) const {
  spdlog::logger& log = context_.log;
  for (const StageRecord& stage : result.stages) {
    log.info("{}: {} after {} iteration{}, {:.3f} s", stage.name,
             stage.stopped == "cap" ? "stopped at its cap" : stage.stopped, stage.iterations,
             stage.iterations == 1 ? "" : "s", stage.seconds);
  }
  if (result.launches.slabs > 1)
    log.info("the data went through the GPU in {} parts", result.launches.slabs);
  if (result.outlier_voxels > 0) {
    log.info(
        "{} voxels lie far beyond the rest and were left out of the fits; --keep-outliers lets "
        "them claim a class",
        result.outlier_voxels);
  }
  const auto empty = std::ranges::count(result.classes, 0U, &ClassSummary::voxels);
  if (empty == 0) return;
  const int first = std::ranges::find(result.classes, 0U, &ClassSummary::voxels)->label;
  log.warn("class {}{} ended with no voxels", first,
           empty > 1 ? fmt::format(" and {} more", empty - 1) : "");
}

}  // namespace voxseg::app
