#include "core/run/labelling.hpp"

#include <strings.h>

#include <algorithm>
#include <future>

#include "core/base/error.hpp"
#include "core/fit/padding.hpp"
#include "core/io/model_file.hpp"
#include "core/io/numbered_files.hpp"
#include "core/io/standard_order.hpp"
#include "core/io/volume_writer.hpp"
#include "core/run/report.hpp"
#include "core/run/tables.hpp"
#include "core/run/uneven_volumes.hpp"
#include "core/view/palette.hpp"
#include "core/view/preview.hpp"

namespace voxseg::run {
namespace {

std::vector<Output> checked_outputs(const LabellingRequest& request,
                                    const FurtherOutputs& further) {
  if (request.preview && request.preview->has_extension() &&
      strcasecmp(request.preview->extension().c_str(), ".png") != 0)
    throw Error(Fault::usage, *request.preview, "a preview is a PNG", "End it in .png");
  std::vector<Output> outputs = outputs_of(request, further);
  for (const Output& output : outputs) {
    if (output.role != Role::report && output.role != Role::other) io::output_format(output.path);
  }
  io::check_outputs(paths_of(outputs));
  return outputs;
}

void reorder(Buffer<Label>& labels, Segmentation& result, const io::Alignment& alignment) {
  io::reorder(labels, alignment);
  io::reorder(result.wide_labels, alignment);
  io::reorder(result.structures.labels, alignment);
  io::reorder(result.components.numbers, alignment);
}

/// In 16 bits where they fit, as not every viewer takes more.
void write_numbers(io::PendingOutputs& outputs, const io::Path& path, const io::Geometry& geometry,
                   const Components& components) {
  if (components.all.size() >= kAllCodes) {
    io::check_fits_format(path, geometry, io::VoxelType::uint32);
    return io::write_volume(outputs, path, geometry, io::label_data(components.numbers));
  }
  Buffer<std::uint16_t> narrow(components.numbers.size());
  std::ranges::copy(components.numbers, narrow.begin());
  io::write_volume(outputs, path, geometry, io::label_data(narrow));
}

}  // namespace

std::vector<Output> outputs_of(const LabellingRequest& request, const FurtherOutputs& further,
                               std::size_t classes) {
  std::vector<Output> outputs;
  const auto add = [&](Role role, std::initializer_list<std::optional<io::Path>> paths) {
    for (const auto& path : paths) {
      if (path && !request.kept.contains(*path)) outputs.push_back({*path, role});
    }
  };
  add(Role::labels, {request.output});
  add(Role::report, {request.report});
  add(Role::labels, {further.structures, further.mask, further.components});
  add(Role::other, {request.preview, request.colour_table, further.model, further.component_table,
                    further.slice_table});
  for (const auto& [map, path] : further.maps) {
    for (const io::Path& file : files_of_map(path, volumes_of(map, classes, 1)))
      add(map == Map::corrected ? Role::corrected : Role::map, {file});
  }
  return outputs;
}

Labelling::Labelling(const LabellingRequest& request, FurtherOutputs further, VoxelOrder order,
                     DevicePool& devices, Context& context)
    : request_(request),
      further_(std::move(further)),
      devices_(devices),
      context_(context),
      outputs_(checked_outputs(request, further_)),
      subject_(request.subject, order) {
  io::check_not_inputs(paths_of(outputs_), subject_.files());
  const std::string loss =
      is_file(request.output)
          ? io::check_fits_format(request.output, subject_.geometry(), io::VoxelType::uint16)
          : "";
  if (!loss.empty()) context.warn("{}", loss);
  for (const auto& [map, path] : further_.maps) {
    if (is_file(path))
      io::check_fits_format(
          path, subject_.geometry(), io::VoxelType::float32,
          volumes_of(map, 2, subject_.channels()) > 1 && !io::with_number(path.filename(), 1));
  }
  for (const auto& path : {further_.structures, further_.mask, further_.components}) {
    if (is_file(path))
      io::check_fits_format(path.value(), subject_.geometry(), io::VoxelType::uint8);
  }
  if (further_.component_table && !subject_.geometry().uneven_slices.empty()) {
    throw input_error("its slices are uneven, so the sizes of its components would be wrong",
                      "Leave out --component-table, or resample the scan first")
        .about(request.subject.inputs.front());
  }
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
  check_replaceable(outputs_of(request_, further_, classes), request_.overwrites, context_);
  devices_.start(cpu_seconds);
  loaded_ = subject_.load(context_);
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
                            const std::function<Segmentation(Queue&, Stages)>& job) {
  stages_.end("read");
  devices_.await();
  Segmentation result;
  std::optional<Usage> wasted;
  const auto on_device = [&](Queue& queue) {
    // With waiting for room on the card, and with any try that failed.
    if (queue.is_on_card() || wasted) stages_.end("start");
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
  mask_ = {};
  log_result(result);
  return result;
}

void Labelling::write_descriptions(const Segmentation& result) {
  const io::Geometry& stored = subject_.geometry();
  io::PendingOutputs& outputs = context_.outputs;
  if (request_.preview) {
    outputs.write(*request_.preview, view::preview_png(loaded_, result, stored));
  }
  if (further_.component_table)
    outputs.write(*further_.component_table, component_table(loaded_.image, result, stored.grid));
  if (further_.slice_table)
    outputs.write(*further_.slice_table, slice_table(loaded_.image, result, stored));
}

void Labelling::write_labels(const std::optional<io::Path>& path, io::VolumeData data,
                             std::span<const ClassSummary> classes) {
  if (!path || !is_file(path)) return;
  data.nrrd_fields =
      view::segment_fields(names_of(classes), subject_.geometry().grid.extent, *path);
  io::write_volume(context_.outputs, *path, subject_.geometry(), data);
}

void Labelling::write_results(Segmentation& result) {
  if (!subject_.geometry().uneven_slices.empty())
    weigh_uneven_slices(loaded_.image, subject_.geometry(), result);
  for (std::size_t k = 0; k < maps_.uneven_fraction_ml().size(); ++k)
    result.classes[k].fraction_ml = maps_.uneven_fraction_ml()[k];
  write_descriptions(result);
  reorder(loaded_.image.labels, result, subject_.to_stored());
  loaded_.image.grid = subject_.geometry().grid;
  std::future<void> digest;
  if (request_.report)
    digest = std::async(std::launch::async, [&] { digest_labels(loaded_.image, result); });
  write_labels(request_.output,
               result.wide_labels.size() > 0 ? io::label_data(result.wide_labels)
                                             : io::label_data(loaded_.image.labels),
               result.classes);
  write_labels(further_.structures, io::label_data(result.structures.labels),
               result.structures.summaries);
  if (is_file(further_.mask))
    write_labels(further_.mask, io::label_data(labelled_voxels(loaded_.image, result)),
                 {{{1, "mask", 0, 0, {}, {}}}});
  if (is_file(further_.components))
    write_numbers(context_.outputs, further_.components.value(), subject_.geometry(),
                  result.components);
  result.maps = maps_.take_kept();
  if (further_.model) context_.outputs.write(*further_.model, io::model_text(result.model));
  if (request_.colour_table) {
    context_.outputs.write(*request_.colour_table,
                           view::colour_table(names_of(result.classes), *request_.colour_table));
  }
  if (digest.valid()) digest.get();
  result.stages.end("write");
}

std::string Labelling::commit(const Segmentation& result, Json more) {
  more["warnings"] = context_.warnings;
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
  if (empty == 0) return;
  const int first = std::ranges::find(result.classes, 0U, &ClassSummary::voxels)->label;
  context_.warn("class {}{} ended with no voxels", first,
                empty > 1 ? fmt::format(", and {} of the others,", empty - 1) : "");
}

}  // namespace voxseg::run
