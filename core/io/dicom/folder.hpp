#pragma once

#include "core/io/input.hpp"

namespace voxseg::io::dicom {

/// Looks at every file in the folder and below it. Without DICOM images, it may hold slices.
Input open_folder(const Path& folder, const Selection& selection);

/// A multi-frame file stands alone, and a DICOMDIR for its folder. One slice stands for its series
/// among the files beside it.
Input open_one_file(const Path& path, const Selection& selection);

/// For each path, a text that it shares with the slices that stand for the same stack; or "".
std::vector<std::string> stack_keys(const std::vector<Path>& paths);

}  // namespace voxseg::io::dicom
