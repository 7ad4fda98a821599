#include "core/io/channel_stack.hpp"

#include <algorithm>
#include <cmath>

#include "core/io/claims.hpp"
#include "core/io/standard_order.hpp"

namespace voxseg::io {
namespace {

constexpr Label kWanted = 1;
constexpr Label kNoData = 2;

}  // namespace

ChannelStack::ChannelStack(const Grid& grid, std::size_t channels, Zeros zeros, Gaps gaps)
    : channels_(channels), zeros_(zeros), gaps_(gaps), stack_{{grid, {}, {}, {}}, 0, NAN, NAN} {
  if (channels > 1) require_memory(grid.extent, 0, (channels + 1) * sizeof(float));
}

void ChannelStack::add(StoredVoxels stored, const Alignment& alignment) {
  if (channels_ == 1) {
    const bool is_in_order = reorder_stored(stored, alignment);
    stack_ = to_image(std::move(stored), stack_.image.grid, zeros_);
    if (!is_in_order) reorder(stack_, zeros_, alignment);
    return;
  }
  // Only now, as the first file has shown that it holds what it claims.
  if (Image& image = stack_.image; image.channels() == 0) {
    image.samples = Buffer<float>(image.grid.extent.voxels() * channels_);
    image.labels = Buffer<Label>(image.grid.extent.voxels());
    std::ranges::fill(image.labels, zeros_ == Zeros::keep ? kWanted : 0);
  }
  for (const Channel& channel : stored.channels) add_channel(channel, alignment);
}

void ChannelStack::add_channel(const Channel& channel, const Alignment& alignment) {
  Image& image = stack_.image;
  Label* flags = image.labels.data();
  if (zeros_ == Zeros::exclude) {
    const Buffer<Label> nonzero = to_image(channel, image.grid, Zeros::exclude).image.labels;
    alignment.for_voxels([&](std::size_t to, std::size_t from) {
      if (nonzero[from] != kOutside) flags[to] |= kWanted;
    });
  }
  const LoadedImage loaded = to_image(channel, image.grid, Zeros::keep);
  float* plane = &std::get<Buffer<float>>(image.samples)[image.channels() * image.labels.size()];
  Calibration calibration = loaded.image.calibrations.front();
  const bool fills = gaps_ == Gaps::zero && image.channels() > 0 && loaded.no_data_voxels > 0;
  loaded.image.with_channel(0, [&](auto samples) {
    const Label* has_data = loaded.image.labels.data();
    if (fills) {
      // Only without an offset is there sure to be a sample whose value is exactly 0.
      const float zero = calibration.zero();
      calibration = {0, calibration.scale, calibration.is_whole && zero == std::rint(zero)};
      return alignment.for_voxels([=](std::size_t to, std::size_t from) {
        plane[to] = has_data[from] == kOutside ? 0 : static_cast<float>(samples[from]) - zero;
      });
    }
    alignment.for_voxels([=](std::size_t to, std::size_t from) {
      plane[to] = samples[from];
      if (has_data[from] == kOutside) flags[to] |= kNoData;
    });
  });
  image.calibrations.push_back(calibration);
  stack_.lowest = std::fmin(stack_.lowest, loaded.lowest);
  stack_.highest = std::fmax(stack_.highest, loaded.highest);
}

LoadedImage ChannelStack::finish() {
  if (channels_ > 1) {
    for (Label& label : stack_.image.labels) {
      stack_.no_data_voxels += (label & kNoData) != 0 ? 1 : 0;
      label = label == kWanted ? 1 : kOutside;
    }
  }
  return std::move(stack_);
}

}  // namespace voxseg::io
