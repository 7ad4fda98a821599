#pragma once

#include <vector>

#include "core/base/error.hpp"
#include "core/io/dicom/file.hpp"
#include "core/io/worker.hpp"

namespace voxseg::io::dicom {

enum class Depth { flat, nested };

/// Describes each DICOM file in a folder, in the order of their paths. Any file that may be a lost
/// slice is an input error: at either end of a series, nothing else would show the loss.
std::vector<File> scan_folder(const Path& folder, Depth depth, std::vector<Worker>& workers);

/// The error, about a file in the folder that the user named.
Error about_file(const Error& error, const Path& folder, const Path& file, bool names_patient);

}  // namespace voxseg::io::dicom
