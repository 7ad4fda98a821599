// Whether a volume fits in memory, asked before it is allocated.
#pragma once

#include <string>

#include "core/base/grid.hpp"

namespace voxseg::io {

/// The bytes that this process may have.
double memory_limit();

/// Refuses a volume that, with `stored_bytes` of it as read from the file, cannot fit in memory.
void require_memory(const Extent& extent, double stored_bytes, std::size_t sample_bytes);

/// Such as "1.5 GiB".
std::string format_bytes(double bytes);

}  // namespace voxseg::io
