// Folders that several processes write to.
#pragma once

#include "core/io/descriptor.hpp"

namespace voxseg::io {

/// With its parents. Throws an output error unless it can then be written to.
void make_folder(const Path& folder);

/// Waits until no other process holds the lock. It lasts as long as the result. Where the file
/// system has no locks, it returns at once.
Descriptor lock_file(const Path& path);

}  // namespace voxseg::io
