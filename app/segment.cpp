#include <cmath>
#include <iostream>

#include "app/commands.hpp"
#include "app/load.hpp"
#include "app/report.hpp"
#include "core/cpu/cpu_device.hpp"
#include "core/error.hpp"
#include "core/io/mask.hpp"
#include "core/io/volume_writer.hpp"
#include "core/stopwatch.hpp"

namespace voxseg::app {
namespace {

struct Inputs {
  io::Input image;
  std::optional<io::Input> mask;
};

io::Input open_mask(const io::Path& path, const io::Selection& selection) {
  io::Input mask = io::open_input(
      path, {.allow_uneven_slices = selection.allow_uneven_slices, .is_inspection = true});
  if (!mask.read || mask.header.volumes * mask.header.channels > 1) {
    throw input_error("it holds several volumes or channels, and a mask is one",
                      "Save the one that is meant as a file of its own")
        .about(path);
  }
  return mask;
}

/// Checks all that can be checked without reading a voxel.
Inputs open_inputs(const SegmentCommand& command) {
  std::vector<io::Path> outputs{command.output};
  if (command.report) outputs.push_back(*command.report);
  io::output_format(command.output);
  io::check_outputs(outputs);
  Inputs inputs{io::open_input(command.input, command.selection), std::nullopt};
  io::check_not_inputs(outputs, inputs.image.files);
  if (command.mask && *command.mask != kNonzeroMask) {
    inputs.mask = open_mask(*command.mask, command.selection);
    io::check_not_inputs(outputs, inputs.mask->files);
  }
  return inputs;
}

io::LoadedImage load_masked(const SegmentCommand& command, const Inputs& inputs, Context& context) {
  const bool nonzero = command.mask && !inputs.mask;
  io::LoadedImage loaded =
      load(inputs.image, command.input, nonzero ? io::Zeros::exclude : io::Zeros::keep, "the input",
           context);
  if (inputs.mask) {
    concerning(*command.mask, [&] {
      const auto mask = load(*inputs.mask, *command.mask, io::Zeros::exclude, "the mask", context);
      if (std::isnan(mask.lowest)) {
        throw input_error("the mask is empty: no voxel is other than 0",
                          "Check that it is the right file");
      }
      io::apply_mask(loaded.image, mask.image);
    });
  }
  const Grid& grid = loaded.image.grid;
  const Vector3 spacing = grid.spacing();
  context.log.info("read {} {}, {} voxels of {:.4g} x {:.4g} x {:.4g} mm",
                   inputs.image.header.format, name_of(inputs.image.header.type),
                   to_string(grid.extent), spacing[0], spacing[1], spacing[2]);
  if (loaded.no_data_voxels > 0) {
    context.log.info("{} voxels hold no data, and get label 0", loaded.no_data_voxels);
  }
  return loaded;
}

/// The CPU gives the same labels, so `auto` survives a GPU that fails.
Segmentation segment_with_fallback(const SegmentCommand& command, Image& image,
                                   const Survey& survey, Device& device, Context& context) {
  try {
    return concerning(device.name(),
                      [&] { return segment(image, survey, command.options, device); });
  } catch (const Error& error) {
    if (error.fault() != Fault::device || command.device.kind != DeviceKind::automatic) throw;
    context.log.warn("{} Finishing on the CPU.", error.what());
    return segment(image, survey, command.options, *cpu::open_cpu());
  }
}

void log_result(const Segmentation& result, Context& context) {
  for (const StageRecord& stage : result.stages) {
    context.log.info("{}: {} after {} iteration{}, {:.3f} s", stage.name,
                     stage.stopped == "cap" ? "stopped at its cap" : stage.stopped,
                     stage.iterations, stage.iterations == 1 ? "" : "s", stage.seconds);
  }
  for (std::size_t k = 0; k < result.classes.size(); ++k) {
    if (result.classes[k].voxels == 0) context.log.warn("class {} ended with no voxels", k + 1);
  }
}

}  // namespace

void run(const SegmentCommand& command, Context& context) {
  const Stopwatch reading;
  const Inputs inputs = open_inputs(command);
  const io::Geometry& geometry = inputs.image.header.geometry;
  auto starting = start_device(command.device, geometry.grid.extent.voxels(), command.options);
  io::LoadedImage loaded = load_masked(command, inputs, context);
  const Survey survey = concerning(
      command.input, [&] { return survey_image(loaded.image, command.options.classes); });
  const StageRecord read{"read", 1, "done", reading.seconds()};

  const ChosenDevice chosen = starting.get();
  context.log.info("using {}", chosen.explanation);
  Segmentation result =
      segment_with_fallback(command, loaded.image, survey, *chosen.device, context);
  log_result(result, context);

  const Stopwatch writing;
  io::write_volume(context.outputs, command.output, geometry,
                   io::label_data(loaded.image.labels.span()));
  result.stages.insert(result.stages.begin(), read);
  result.stages.push_back({"write", 1, "done", writing.seconds()});
  if (command.report)
    context.outputs.write(*command.report, {report_of(result, loaded, command.options)});
  context.outputs.commit();
  std::cout << class_table(result.classes);
}

}  // namespace voxseg::app
