#include <algorithm>
#include <cmath>

#include "app/commands.hpp"
#include "core/error.hpp"
#include "core/io/claims.hpp"
#include "core/io/volume_writer.hpp"

namespace voxseg::app {

void run(const PhantomCommand& command, Context& context) {
  std::vector<io::Path> outputs{command.output};
  if (command.truth) outputs.push_back(*command.truth);
  const Extent extent = command.options.extent;
  io::check_fits_format(command.output, {Grid{extent}}, command.type);
  if (command.truth) io::check_fits_format(*command.truth, {Grid{extent}}, io::VoxelType::uint8);
  io::check_outputs(outputs);
  concerning("the phantom", [&] {
    io::require_memory(extent, 4 * static_cast<double>(extent.voxels()), sizeof(float));
  });

  const Phantom phantom = make_phantom(command.options);
  const io::Geometry geometry{phantom.grid};
  io::VolumeData data{command.type, std::as_bytes(phantom.intensities.span())};
  Buffer<std::int16_t> rounded;
  if (command.type == io::VoxelType::int16) {
    rounded = Buffer<std::int16_t>(extent.voxels());
    std::ranges::transform(phantom.intensities, rounded.begin(), [](float value) {
      return static_cast<std::int16_t>(std::clamp(std::rint(value), -32768.0F, 32767.0F));
    });
    data.bytes = std::as_bytes(rounded.span());
  }
  io::write_volume(context.outputs, command.output, geometry, data);
  if (command.truth) {
    io::write_volume(context.outputs, *command.truth, geometry, io::label_data(phantom.truth));
  }
  context.outputs.commit();
}

}  // namespace voxseg::app
