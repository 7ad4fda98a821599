// From a slab's domain and an operation's cost to the loads that a Launcher plans.
#pragma once

#include "core/device/layout.hpp"
#include "cuda/ops/sites.hpp"
#include "cuda/runtime/gpu_stream.hpp"

namespace voxseg::cuda {

/// Keeps a launch's indices within 32 bits.
constexpr std::size_t kMostLaunchVoxels = std::size_t{1} << 30;

/// Sizes are far below 2^32; see core/base/grid.hpp.
inline std::uint32_t narrow(std::size_t value) {
  return static_cast<std::uint32_t>(value);
}

inline Counter* counters_of(const Slab& slab) {
  return reinterpret_cast<Counter*>(slab.counters);
}

/// Blocks differ in speed. With several for each place on the GPU, all places end together.
std::size_t blocks_for(const Slab& slab, const AnyKernel& kernel, std::size_t threads);

/// The slab's own voxels or, with a step of 2, those of one parity in the volume.
Lattice own_lattice(const Slab& slab, std::int32_t step = 1, Site parity = {});

/// A unit is a site.
Load load_of(const Slab& slab, const Lattice& lattice, Cost cost, std::size_t least_units);
Sites sites_of(const Slab& slab, const Lattice& lattice, Range units);

/// A unit is kTileVoxels, with the padding, of a slab without a halo.
Load load_of_tiles(const Slab& slab, Cost cost, std::size_t least_units);

}  // namespace voxseg::cuda
