#include "core/fit/preparation.hpp"

#include <algorithm>

#include "core/base/parallel.hpp"

namespace voxseg {

Image in_floats(const Image& image, std::span<const Window> windows) {
  const std::size_t voxels = image.labels.size();
  Buffer<float> floats(voxels * image.channels());
  Buffer<Label> labels(voxels);
  for_pieces(voxels, kVoxelsPerPiece, [&](Range piece) {
    const Label* inside = image.labels.data();
    std::copy_n(inside + piece.begin, piece.size(), &labels[piece.begin]);
    for (std::size_t channel = 0; channel < image.channels(); ++channel) {
      image.with_channel(
          channel, [=, window = windows[channel], into = &floats[channel * voxels]](auto samples) {
            for (std::size_t i = piece.begin; i < piece.end; ++i) {
              const float clamped = clamp_to(window, samples[i]);
              into[i] = inside[i] != kOutside ? clamped : 0;
            }
          });
    }
  });
  return {image.grid, std::move(floats), image.calibrations, std::move(labels)};
}

Buffer<float> values_of(Image image) {
  auto& samples = std::get<Buffer<float>>(image.samples);
  const std::size_t voxels = image.labels.size();
  for_pieces(voxels, kVoxelsPerPiece, [&](Range piece) {
    for (std::size_t channel = 0; channel < image.channels(); ++channel) {
      for (std::size_t i = piece.begin; i < piece.end; ++i) {
        float& sample = samples[channel * voxels + i];
        const double value = std::clamp(image.calibrations[channel].value(sample), -3e38, 3e38);
        sample = image.labels[i] == kOutside ? 0 : static_cast<float>(value);
      }
    }
  });
  return std::move(samples);
}

StencilData stencil_data(const Image& image, std::span<const float> table) {
  return {image.grid.extent, image.labels.span(), std::get<Buffer<float>>(image.samples).span(),
          table};
}

bool denoise(Image& image, const Survey& survey, Device& device) {
  // A neighbour's weight falls by a factor of e when the cubes differ by this part more than noise.
  constexpr double kTolerance = 0.3;
  // Keeping some of a voxel's own value keeps structures that no neighbour repeats.
  constexpr float kStrength = 0.75;
  if (std::ranges::none_of(survey.channels, [](const ChannelSurvey& channel) {
        return channel.noise && channel.noise->fine > channel.least_sd;
      })) {
    return false;
  }
  std::vector<float> scales;
  for (const ChannelSurvey& channel : survey.channels) {
    const double sd = std::max(channel.noise.value_or(Noise{}).fine, channel.least_sd);
    scales.push_back(static_cast<float>(1 / sd));
  }
  auto terms = static_cast<double>(image.channels());
  for (const std::size_t size : image.grid.extent.axes())
    terms *= static_cast<double>(std::min<std::size_t>(size, 3));
  const Denoise stencil{static_cast<std::uint32_t>(image.channels()),
                        static_cast<float>(kLog2E / (2 * terms * kTolerance)), kStrength};
  image.samples = run_stencil(device, stencil, stencil_data(image, scales), image.channels());
  return true;
}

}  // namespace voxseg
