#include <algorithm>
#include <cmath>

#include "app/commands.hpp"
#include "core/base/error.hpp"
#include "core/io/memory.hpp"
#include "core/io/volume_writer.hpp"

namespace voxseg::app {
namespace {

void check_phantom_outputs(const PhantomCommand& command) {
  const PhantomOptions& options = command.options;
  std::vector<io::Path> outputs;
  std::size_t floats = options.bias > 0 ? options.contrasts : 0;
  const auto check = [&](const std::optional<io::Path>& path, io::VoxelType type,
                         std::size_t volumes) {
    if (!path) return;
    io::check_fits_format(*path, {Grid{options.extent}}, type, volumes > 1);
    outputs.push_back(*path);
    floats += volumes;
  };
  check(command.output, command.type, options.contrasts);
  check(command.truth, io::VoxelType::uint8, 1);
  check(command.fractions, io::VoxelType::float32, static_cast<std::size_t>(options.classes));
  check(command.bias_output, io::VoxelType::float32, options.contrasts);
  io::check_outputs(outputs);
  concerning("the phantom", [&] {
    io::require_memory(options.extent, 0, (floats + options.contrasts) * sizeof(float));
  });
}

}  // namespace

void run(const PhantomCommand& command, Context& context) {
  check_phantom_outputs(command);
  PhantomOptions options = command.options;
  options.keeps_fractions = command.fractions.has_value();
  Phantom phantom = make_phantom(options);
  const auto write = [&](const std::optional<io::Path>& path, const io::VolumeData& data) {
    if (path) io::write_volume(context.outputs, *path, {phantom.grid}, data);
  };
  io::VolumeData data = io::float_data(phantom.intensities.span(), options.extent);
  Buffer<std::int16_t> rounded;
  if (command.type == io::VoxelType::int16) {
    rounded = Buffer<std::int16_t>(phantom.intensities.size());
    std::ranges::transform(phantom.intensities, rounded.begin(), [](float value) {
      return static_cast<std::int16_t>(std::clamp(std::rint(value), -32768.0F, 32767.0F));
    });
    data = {command.type, std::as_bytes(rounded.span()), false, data.volumes};
  }
  write(command.output, data);
  write(command.truth, io::label_data(phantom.truth));
  write(command.fractions, io::float_data(phantom.fractions.span(), options.extent));
  if (command.bias_output && options.bias == 0) {
    phantom.bias = Buffer<float>(phantom.intensities.size());
    std::ranges::fill(phantom.bias, 1.0F);
  }
  write(command.bias_output, io::float_data(phantom.bias.span(), options.extent));
  context.outputs.commit();
}

}  // namespace voxseg::app
