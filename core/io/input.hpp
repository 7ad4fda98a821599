#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/io/descriptor.hpp"
#include "core/io/header.hpp"
#include "core/io/stored_voxels.hpp"

namespace voxseg::io {

/// Which of the volumes at a path is meant.
struct Selection {
  std::optional<std::string> series = std::nullopt;
  std::optional<std::size_t> volume = std::nullopt;
  bool allow_uneven_slices = false;
  /// To look, not to segment: an open choice is no error. It gives the first volume and channel,
  /// or, among several series, only their list.
  bool is_inspection = false;
};

/// One entry in the list of a DICOM folder.
struct SeriesSummary {
  /// What `Selection::series` takes.
  std::string id;
  std::string uid;
  std::string modality;
  std::string description;
  Extent extent;
  std::size_t volumes = 1;
  /// Why it is not taken unless asked for, or cannot be read.
  std::string remark;
};

/// Such as "3: MR, 256x256x176, "t1_mprage"".
std::string to_string(const SeriesSummary& series);

/// A volume whose headers have been read and checked.
struct Input {
  Header header;
  /// Every file that belongs to it.
  std::vector<Path> files = {};
  std::vector<SeriesSummary> series = {};
  /// Reads and verifies the voxels, and may add warnings. Empty if no series was chosen.
  std::function<StoredVoxels(std::vector<std::string>& warnings)> read = {};
};

/// A file in any format that is read, recognised by its content, or a DICOM folder.
Input open_input(const Path& path, const Selection& selection);

/// The index of the selected one of `count` volumes. `list` may describe them, a line each.
std::size_t choose_volume(std::size_t count, const Selection& selection,
                          const std::string& list = "");

}  // namespace voxseg::io
