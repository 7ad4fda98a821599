#pragma once

#include "app/context.hpp"
#include "core/io/input.hpp"

namespace voxseg::app {

/// Reads an input's voxels, and logs its warnings. `role` names it there, as in "the mask": a path
/// may hold a patient's name.
io::LoadedImage load(const io::Input& input, const io::Path& path, io::Zeros zeros,
                     const std::string& role, Context& context);

}  // namespace voxseg::app
