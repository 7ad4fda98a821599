#pragma once

#include "core/io/alignment.hpp"
#include "core/io/stored_voxels.hpp"

namespace voxseg::io {

/// What becomes of a voxel for which a channel after the first has no data: it has none at all, or
/// that channel has the value 0 there.
enum class Gaps { no_data, zero };

/// Builds an image a file at a time. A voxel is 0 if all its channels are.
class ChannelStack {
 public:
  /// Throws an input error if the image will not fit in memory.
  ChannelStack(const Grid& grid, std::size_t channels, Zeros zeros, Gaps gaps = Gaps::no_data);

  /// The first channel must lie on the image's own grid.
  void add(StoredVoxels stored, const Alignment& alignment);

  /// Once all have been added.
  LoadedImage finish();

 private:
  void add_channel(const Channel& channel, const Alignment& alignment);

  std::size_t channels_;
  Zeros zeros_;
  Gaps gaps_;
  /// With several channels, its labels hold flags until it is finished.
  LoadedImage stack_;
};

}  // namespace voxseg::io
