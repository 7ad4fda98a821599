// Every format but DICOM has a parser that gives a Layout, and one reader serves them all.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/parallel.hpp"
#include "core/io/header.hpp"
#include "core/io/stored_voxels.hpp"

namespace voxseg::io {

enum class Encoding {
  raw,
  /// The whole file may be in gzip, whatever it is called.
  raw_or_gzip,
  /// gzip or zlib, from the offset on.
  deflated,
  text,
  /// By a library, in a worker process.
  decoded
};

struct DataFile {
  std::string path;
  /// On disk. The encoding starts here.
  std::uint64_t offset = 0;
};

struct Layout {
  Header header;
  double slope = 1;
  double intercept = 0;

  /// Each holds an equal share of the array.
  std::vector<DataFile> files = {};
  Encoding encoding = Encoding::raw;
  /// Decoded bytes before each file's share. Negative: the share is the end of the file.
  std::int64_t skip = 0;
  bool big_endian = false;

  /// Whether a voxel's values lie together; if not, whole volumes follow one another. Where both
  /// do the same, volumes run faster than channels.
  bool channels_interleaved = false;
  bool volumes_interleaved = false;
  /// The array has so many more than the header counts, such as alpha. They are not read.
  std::size_t spare_channels = 0;
  /// Other data follows the voxels.
  bool has_trailer = false;

  [[nodiscard]] double bytes() const {
    return static_cast<double>(header.geometry.grid.extent.voxels() * size_of(header.type)) *
           static_cast<double>(header.volumes * (header.channels + spare_channels));
  }
};

/// Each channel of each of `volumes`. Every file is checked to its end. May add to `warnings`.
StoredVoxels read_volumes(const Layout& layout, Range volumes, std::vector<std::string>& warnings,
                          Buffer<char> decoded = {});

}  // namespace voxseg::io
