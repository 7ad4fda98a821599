#include "core/run/phantom_files.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/io/claims.hpp"
#include "core/io/volume_writer.hpp"
#include "core/run/replacing.hpp"

namespace voxseg::run {
namespace {

void check_phantom_outputs(const PhantomRequest& request, Context& context) {
  const PhantomOptions& options = request.options;
  std::vector<OutputFile> outputs;
  std::size_t floats = options.bias > 0 ? options.contrasts : 0;
  const auto check = [&](const std::optional<io::Path>& path, io::VoxelType type,
                         std::size_t volumes) {
    if (!path) return;
    io::check_fits_format(*path, {Grid{options.extent}}, type, volumes > 1);
    outputs.push_back({*path, outputs.empty() ? Role::phantom : Role::volume});
    floats += volumes;
  };
  check(request.output, request.type, options.contrasts);
  check(request.truth, io::VoxelType::uint8, 1);
  check(request.fractions, io::VoxelType::float32, static_cast<std::size_t>(options.classes));
  check(request.bias_output, io::VoxelType::float32, options.contrasts);
  io::check_outputs(paths_of(outputs));
  check_replaceable(outputs, request.overwrites, context);
  concerning("the phantom", [&] {
    io::require_memory(options.extent, 0, (floats + options.contrasts) * sizeof(float));
  });
}

}  // namespace

void write_phantom(const PhantomRequest& request, Context& context) {
  io::PendingOutputs& outputs = context.outputs;
  check_phantom_outputs(request, context);
  PhantomOptions options = request.options;
  options.keeps_fractions = request.fractions.has_value();
  Phantom phantom = make_phantom(options);
  const auto write = [&](const std::optional<io::Path>& path, const io::VolumeData& data) {
    if (path) io::write_volume(outputs, *path, {phantom.grid}, data);
  };
  io::VolumeData data =
      io::float_data(phantom.intensities.span(), options.contrasts, io::Content::scan);
  Buffer<std::int16_t> rounded;
  if (request.type == io::VoxelType::int16) {
    rounded = Buffer<std::int16_t>(phantom.intensities.size());
    std::ranges::transform(phantom.intensities, rounded.begin(), [](float value) {
      return static_cast<std::int16_t>(std::clamp(std::rint(value), -32768.0F, 32767.0F));
    });
    data = {request.type, std::as_bytes(rounded.span()), false, data.volumes, data.content};
  }
  write(request.output, data);
  write(request.truth, io::label_data(phantom.truth));
  write(request.fractions,
        io::float_data(phantom.fractions.span(), static_cast<std::size_t>(options.classes)));
  if (request.bias_output && options.bias == 0) {
    phantom.bias = Buffer<float>(phantom.intensities.size());
    std::ranges::fill(phantom.bias, 1.0F);
  }
  write(request.bias_output, io::float_data(phantom.bias.span(), options.contrasts));
  outputs.commit();
}

}  // namespace voxseg::run
