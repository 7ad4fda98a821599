#pragma once

#include <functional>

#include "app/commands.hpp"
#include "app/json.hpp"
#include "core/algo/pipeline.hpp"
#include "core/stopwatch.hpp"

namespace voxseg::app {

/// The steps that `segment` and `classify` share, in their order.
class Labelling {
 public:
  /// Checks the outputs, opens the inputs and reads the model. The command must outlive it.
  Labelling(const LabellingCommand& command, const std::optional<io::Path>& model_output,
            Context& context);

  [[nodiscard]] const Subject& subject() const { return subject_; }
  /// If the command names one.
  [[nodiscard]] std::optional<Model>& model() { return model_; }

  /// Reads the voxels while the device starts. `cpu_seconds` is what the job would take one thread.
  Image& load(double cpu_seconds);

  /// Runs the job, and writes all that comes of it. `options` go into the report.
  void finish(const std::function<Segmentation(Device&)>& job, const Json& options);

 private:
  void read_model(const io::Path& path);
  void log_result(const Segmentation& result) const;

  Stopwatch reading_;
  const LabellingCommand& command_;
  std::optional<io::Path> model_output_;
  Context& context_;
  std::vector<io::Path> outputs_;
  Subject subject_;
  std::optional<Model> model_;
  std::future<ChosenDevice> starting_;
  io::LoadedImage loaded_;
};

}  // namespace voxseg::app
