// Voxels as a file stores them, and the way from there to an Image.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/base/image.hpp"
#include "core/io/voxel_type.hpp"

namespace voxseg::io {

/// How a stored number is to be understood.
struct Meaning {
  VoxelType type = VoxelType::uint8;
  /// value = slope * stored + intercept. Both are finite, and the slope is not 0.
  double slope = 1;
  double intercept = 0;
  /// The lowest and highest stored number that stand for "no data".
  std::optional<std::array<double, 2>> padding = std::nullopt;
};

/// Consecutive voxels with one meaning, in the machine's byte order.
struct Slab {
  /// Null for a slice that is missing, all of which is no data.
  const char* bytes = nullptr;
  std::size_t voxels = 0;
  /// Numbers from one voxel to the next.
  std::size_t stride = 1;
  Meaning meaning = {};
};

/// In the order of the grid, which they fill.
using Channel = std::vector<Slab>;

struct StoredVoxels {
  std::vector<Channel> channels;
  /// What the slabs point into.
  std::vector<Buffer<char>> storage;

  /// Takes over a channel of floats. NaN stands for no data.
  void add(Buffer<char> floats, const Calibration& calibration);
};

enum class Zeros { keep, exclude };

struct LoadedImage {
  Image image;
  /// NaN, infinite, padding, or in a missing slice.
  std::uint64_t no_data_voxels = 0;
  /// Of the values that are inside; NaN if none is.
  double lowest = 0;
  double highest = 0;
};

/// Voxels without data are outside, and so are those whose value is 0 if `zeros` says so.
LoadedImage to_image(const Channel& channel, const Grid& grid, Zeros zeros);

/// The same for a lone channel, whose memory 16-bit codes can take over.
LoadedImage to_image(StoredVoxels stored, const Grid& grid, Zeros zeros);

}  // namespace voxseg::io
