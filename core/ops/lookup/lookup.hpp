#pragma once

#include "core/math/lookup.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// The index, from 1, of each voxel's cheapest class, and 0 outside; a tie goes to the first. The
/// scan must be in floats.
Volume<std::uint16_t> look_up(const Scan& scan, const LookupTable& table);

/// What that would like beside the volumes.
std::size_t lookup_scratch_bytes(const LookupTable& table);

/// Its table is on the host.
struct Lookup {
  LookupTable table;
  const float* samples;
  std::uint16_t* indices;
};

void on_cpu(const Lookup& op, const Slab& slab);
void on_gpu(const Lookup& op, const Slab& slab);

}  // namespace voxseg
