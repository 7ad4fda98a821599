// Images made from the one that was read.
#pragma once

#include "core/backend.hpp"
#include "core/fit/survey.hpp"

namespace voxseg {

/// A copy in floats, clamped to a window for each channel, and 0 outside.
Image in_floats(const Image& image, std::span<const Window> windows);

/// The samples of an image in floats, in the input's units, and 0 outside.
Buffer<float> values_of(Image image);

/// The image must be in floats. Its results are not set.
StencilData stencil_data(const Image& image, std::span<const float> table);

/// Runs a stencil that gives `volumes` volumes.
template <class Own>
Buffer<typename Own::Result> run_stencil(Device& device, const Own& stencil, StencilData data,
                                         std::size_t volumes) {
  Buffer<typename Own::Result> results(volumes * data.extent.voxels());
  data.results = std::as_writable_bytes(results.span());
  device.apply(stencil, data);
  return results;
}

/// Non-local means, on an image in floats. Returns false, and does nothing, if it has no noise.
bool denoise(Image& image, const Survey& survey, Device& device);

}  // namespace voxseg
