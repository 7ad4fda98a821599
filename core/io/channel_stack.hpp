#pragma once

#include "core/io/alignment.hpp"
#include "core/io/stored_voxels.hpp"

namespace voxseg::io {

/// Builds an image a file at a time. A voxel has no data if one of its channels has none, and
/// is 0 if all of them are.
class ChannelStack {
 public:
  /// Throws an input error if the image will not fit in memory.
  ChannelStack(const Grid& grid, std::size_t channels, Zeros zeros);

  /// The first channel must lie on the image's own grid.
  void add(StoredVoxels stored, const Alignment& alignment);

  /// Once all have been added.
  LoadedImage finish();

 private:
  void add_channel(const Channel& channel, const Alignment& alignment);

  std::size_t channels_;
  Zeros zeros_;
  /// With several channels, its labels hold flags until it is finished.
  LoadedImage stack_;
};

}  // namespace voxseg::io
