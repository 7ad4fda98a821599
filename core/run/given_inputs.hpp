// What a shell's pattern over a scan's files means.
#pragma once

#include "core/run/subject.hpp"

namespace voxseg::run {

/// For each path, the first of them that stands for the same scan. Nothing for a scout's slices
/// beside another stack's, nor for a file whose header is among them.
std::vector<std::optional<std::size_t>> first_parts(const std::vector<io::Path>& paths);

/// The request's inputs, of which several files of one scan count once. Numbered pictures
/// are an input error, unless they are named or asked for as channels.
std::vector<io::Path> distinct_inputs(const SubjectRequest& request);

}  // namespace voxseg::run
