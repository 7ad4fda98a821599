// What a shell's pattern over a folder of slices means.
#pragma once

#include "core/run/subject.hpp"

namespace voxseg::run {

/// The request's inputs, of which several slices of one DICOM series count once. Numbered pictures
/// are an input error, unless they are named or asked for as channels.
std::vector<io::Path> distinct_inputs(const SubjectRequest& request);

}  // namespace voxseg::run
