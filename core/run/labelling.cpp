#include "core/run/labelling.hpp"

#include <strings.h>

#include <algorithm>
#include <future>

#include "core/base/error.hpp"
#include "core/io/mesh_writer.hpp"
#include "core/io/model_file.hpp"
#include "core/io/numbered_files.hpp"
#include "core/io/standard_order.hpp"
#include "core/io/volume_writer.hpp"
#include "core/model/padding.hpp"
#include "core/run/channel_aligner.hpp"
#include "core/run/outputs.hpp"
#include "core/run/report.hpp"
#include "core/run/transform_files.hpp"
#include "core/view/palette.hpp"
#include "core/view/preview.hpp"

namespace voxseg::run {
namespace {

void check_name_of_meshes(const io::Path& path) {
  io::mesh_format(path);
  if (io::with_number(path.filename(), 1)) return;
  throw Error(Fault::usage, path,
              "each class gets a mesh, and this name has no place for its number",
              fmt::format("Name them {}%02d{}", path.stem().string(), path.extension().string()));
}

std::vector<OutputFile> checked_outputs(const LabellingRequest& request) {
  if (request.preview && request.preview->has_extension() &&
      strcasecmp(request.preview->extension().c_str(), ".png") != 0)
    throw Error(Fault::usage, *request.preview, "a preview is a PNG", "End it in .png");
  std::vector<OutputFile> outputs = files_of(request);
  for (const OutputFile& output : outputs) {
    if (output.role != Role::report && output.role != Role::other) io::output_format(output.path);
  }
  for (const auto& [output, path] : request.outputs) {
    if (spec_of(output).type == OutputType::transform && !request.kept.contains(path))
      io::transform_format(path);
    if (spec_of(output).type == OutputType::meshes) check_name_of_meshes(path);
  }
  io::check_outputs(paths_of(outputs));
  return outputs;
}

void reorder(Buffer<Label>& labels, Segmentation& result, const io::Alignment& alignment) {
  io::reorder(labels, alignment);
  io::reorder(result.wide_labels, alignment);
  for (auto& [output, volume] : result.label_volumes)
    std::visit([&](auto& voxels) { io::reorder(voxels, alignment); }, volume.voxels);
}

Role role_of(OutputType type) {
  if (type == OutputType::text || type == OutputType::transform || type == OutputType::meshes)
    return Role::other;
  return type == OutputType::scan ? Role::corrected : Role::volume;
}

}  // namespace

std::vector<OutputFile> files_of(const LabellingRequest& request, std::size_t classes) {
  std::vector<OutputFile> files;
  const auto add = [&](const std::optional<io::Path>& path, Role role) {
    if (path && !request.kept.contains(*path)) files.push_back({*path, role});
  };
  add(request.output, Role::volume);
  add(request.report, Role::report);
  add(request.preview, Role::other);
  add(request.colour_table, Role::other);
  for (const auto& [output, path] : request.colour_tables) add(path, Role::other);
  for (const auto& [output, path] : request.outputs) {
    const OutputSpec& spec = spec_of(output);
    for (const io::Path& file : spec.is_map() || spec.type == OutputType::meshes
                                    ? files_of_map(request, output, spec.volume_count(classes, 1))
                                    : std::vector{path})
      add(file, role_of(spec.type));
  }
  return files;
}

Labelling::Labelling(const LabellingRequest& request, VoxelOrder order, DevicePool& devices,
                     Context& context)
    : request_(request),
      devices_(devices),
      context_(context),
      outputs_(checked_outputs(request)),
      subject_(request.subject, order) {
  io::check_not_inputs(paths_of(outputs_), subject_.files());
  const std::string loss =
      is_file(request.output)
          ? io::check_fits_format(request.output, subject_.geometry(), io::VoxelType::uint16)
          : "";
  if (!loss.empty()) context.warn("{}", loss);
  for (const auto& [output, path] : request.outputs) {
    const OutputSpec& spec = spec_of(output);
    if (!is_file(path) || role_of(spec.type) == Role::other) continue;
    io::check_fits_format(
        path, subject_.geometry(), spec.is_map() ? io::VoxelType::float32 : io::VoxelType::uint8,
        spec.volume_count(2, subject_.channels()) > 1 && !io::with_number(path.filename(), 1));
  }
  if (std::ranges::any_of(request.outputs, [](const auto& entry) {
        return spec_of(entry.first).type == OutputType::transform;
      }))
    warn_of_two_places(subject_.geometry(), context);
  if (request.model) read_model(*request.model);
}

void Labelling::read_model(const io::Path& path) {
  io::check_not_inputs(paths_of(outputs_), {path});
  std::vector<std::string> warnings;
  model_ = io::read_model(path, warnings);
  for (const std::string& warning : warnings) context_.warn("the model: {}", warning);
  if (model_->channels() != subject_.channels()) {
    throw input_error(fmt::format("each class's \"mean\" has {} channels, and the input has {}",
                                  model_->channels(), subject_.channels()),
                      "Give the channels that the model was made for, in their order")
        .about(path);
  }
}

Image& Labelling::load(double cpu_seconds, std::size_t classes) {
  check_replaceable(files_of(request_, classes), request_.overwrites, context_);
  devices_.start(cpu_seconds +
                 static_cast<double>(subject_.aligned_inputs()) *
                     ChannelAligner::cpu_seconds(subject_.geometry().grid.extent.voxels()));
  ChannelAligner aligner(devices_, stages_, context_);
  Subject::Channels channels = subject_.load(aligner, context_);
  loaded_ = std::move(channels.loaded);
  alignments_ = std::move(channels.alignments);
  load_usage_ = aligner.usage();
  mask_ = subject_.load_mask(context_);
  return loaded_.image;
}

void Labelling::leave_out_padding(bool may_be_zero) {
  const std::uint64_t voxels = voxseg::leave_out_padding(loaded_.image, may_be_zero);
  loaded_.no_data_voxels += voxels;
  if (voxels > 0)
    context_.log.info("{} voxels are padding, and get label 0; --mask none labels them", voxels);
}

Segmentation Labelling::run(const Demand& demand,
                            const std::function<Segmentation(Queue&, StageLog)>& job) {
  stages_.end("read");
  devices_.await();
  Segmentation result;
  std::optional<Usage> wasted;
  const auto on_device = [&](Queue& queue) {
    // With waiting for room on the GPU, and with any try that failed.
    if (queue.is_on_gpu() || wasted) stages_.end("start");
    const Usage before = wasted.value_or(Usage{});
    const auto with_before = [&](Usage usage) {
      usage.bytes_to_device += before.bytes_to_device;
      usage.bytes_from_device += before.bytes_from_device;
      return usage;
    };
    try {
      result = job(queue, stages_);
    } catch (const Error&) {
      wasted = with_before(queue.usage());
      throw;
    }
    result.usage = with_before(result.usage);
  };
  concerning(request_.subject.inputs.front(), [&] { devices_.run(demand, on_device, context_); });
  result.usage += load_usage_;
  mask_ = {};
  log_result(result);
  return result;
}

OnMap Labelling::map_writer() {
  return [this](MapPart part) {
    if (request_.preview && part.map == Output::thickness)
      shades_ = view::shades_of_thickness(part.volumes.span());
    maps_.take(std::move(part));
  };
}

void Labelling::write_descriptions(const Segmentation& result) {
  const io::Geometry& stored = subject_.geometry();
  io::PendingOutputs& outputs = context_.outputs;
  if (request_.preview) {
    outputs.write(*request_.preview, view::preview_png(loaded_, result, stored, shades_.span()));
  }
  for (const auto& [output, path] : request_.outputs) {
    if (const auto text = spec_of(output).text)
      outputs.write(path, text({loaded_.image, result, stored}));
  }
}

void Labelling::write_labels(const io::Path& path, io::VolumeData data,
                             std::span<const ClassSummary> classes) {
  if (!is_file(path)) return;
  io::check_fits_format(path, subject_.geometry(), data.type);
  view::describe_labels(data, {classes.begin(), classes.end()}, subject_.geometry().grid.extent,
                        path);
  io::write_volume(context_.outputs, path, subject_.geometry(), data);
}

void Labelling::write_labels(const io::Path& path, const LabelVolume& volume,
                             std::string_view title) {
  const auto write = [&](const auto& voxels) {
    io::VolumeData data = io::label_data(voxels);
    data.title = title;
    write_labels(path, std::move(data), volume.regions);
  };
  // Labels go in 16 bits where they fit, as not every viewer takes more.
  const auto* wide = std::get_if<Buffer<std::uint32_t>>(&volume.voxels);
  if (wide != nullptr && is_file(path) && std::ranges::max(*wide) < kAllCodes) {
    Buffer<std::uint16_t> narrow(wide->size());
    std::ranges::copy(*wide, narrow.begin());
    return write(narrow);
  }
  std::visit(write, volume.voxels);
}

void Labelling::write_transform(const Segmentation& result, Output output) {
  const io::Path& path = request_.outputs.at(output);
  const Grid& scan = subject_.geometry().grid;
  if (is_file(path)) return run::write_transform(path, result, output, scan, context_);
  io::VectorField field = field_of(result, output, scan);
  maps_.take({output, std::move(field.vectors), 0, 3, field.geometry.grid});
}

void Labelling::write_results(Segmentation& result) {
  write_descriptions(result);
  // Only the preview and the tables have needed the others' voxels.
  for (auto& [output, volume] : result.label_volumes) {
    if (!request_.outputs.contains(output)) volume.voxels = {};
  }
  reorder(loaded_.image.labels, result, subject_.to_stored());
  loaded_.image.grid = subject_.geometry().grid;
  std::future<void> digest;
  if (request_.report)
    digest = std::async(std::launch::async, [&] { digest_labels(loaded_.image, result); });
  write_labels(request_.output,
               result.wide_labels.size() > 0 ? io::label_data(result.wide_labels)
                                             : io::label_data(loaded_.image.labels),
               result.classes);
  for (const auto& [output, path] : request_.outputs) {
    const OutputSpec& spec = spec_of(output);
    if (spec.labels != nullptr)
      result.label_volumes[output] = spec.labels({loaded_.image, result, subject_.geometry()});
    if (spec.type == OutputType::labels)
      write_labels(path, result.label_volumes.at(output), spec.option);
    if (spec.type == OutputType::transform) write_transform(result, output);
    if (spec.type == OutputType::meshes) maps_.write_meshes(output, result);
  }
  result.maps = maps_.take_kept();
  if (request_.colour_table) {
    context_.outputs.write(*request_.colour_table,
                           view::colour_table(result.classes, *request_.colour_table));
  }
  for (const auto& [output, path] : request_.colour_tables)
    context_.outputs.write(path, view::colour_table(result.label_volumes.at(output).regions, path));
  if (digest.valid()) digest.get();
  result.stages.end("write");
}

std::string Labelling::commit(const Segmentation& result, Json more) {
  maps_.warn_of_surplus();
  more["warnings"] = context_.warnings;
  more["checksum"] = context_.outputs.seal_with_tables();
  Json report = request_.report ? report_of(result, loaded_, more) : Json::object();
  if (is_file(request_.report)) context_.outputs.write(request_.report.value(), to_text(report));
  context_.outputs.commit();
  maps_.hide_surplus();
  report.erase("checksum");
  return to_text(report);
}

void Labelling::log_result(const Segmentation& result) const {
  spdlog::logger& log = context_.log;
  for (const SweepRecord& sweep : result.sweeps)
    log.debug("sweep at T = {:.3f}: energy {:.8g}, {:.3f} % changed", sweep.temperature,
              sweep.energy, 100 * sweep.changed);
  for (const StageRecord& stage : result.stages.records()) {
    log.info("{}: {} after {} iteration{}, {:.3f} s", stage.name,
             stage.stopped == "cap" ? "stopped at its cap" : stage.stopped, stage.iterations,
             stage.iterations == 1 ? "" : "s", stage.seconds);
  }
  for (const auto& [least, greatest] : result.bias_ranges)
    log.info("the bias field runs from {:.2f} to {:.2f}", least, greatest);
  for (const auto& [name, ms] : result.usage.kernel_ms)
    log.debug("{:.2f} ms on the GPU: {}", ms, name);
  if (result.usage.slabs > 1)
    log.info("the data went through the GPU in {} parts", result.usage.slabs);
  if (result.outlier_voxels > 0) {
    log.info(
        "{} voxels lie far beyond the rest and were left out of the fits; --keep-outliers lets "
        "them claim a class",
        result.outlier_voxels);
  }
  const auto empty = std::ranges::count(result.classes, 0U, &ClassSummary::voxels);
  if (empty == 0 || result.may_lack_classes) return;
  const int first = std::ranges::find(result.classes, 0U, &ClassSummary::voxels)->label;
  context_.warn("class {}{} ended with no voxels", first,
                empty > 1 ? fmt::format(", and {} of the others,", empty - 1) : "");
}

}  // namespace voxseg::run
