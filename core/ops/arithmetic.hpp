// An operation is a struct of addresses and numbers. Most have just
//
//   kName                    for errors and profilers, such as "the bias field";
//   cost()                   see core/device/cost.hpp;
//   operator()(patch, site)  one voxel's work. If it returns a number, these add up in the first
//                            counter.
//
// They get both their forms from that. One that has a faster form declares its own `on_cpu` or
// `on_gpu`, which must give the same bits. The CUDA compiler reads these headers, as C++17.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/device/cost.hpp"
#include "core/math/patch.hpp"

namespace voxseg {

class Slab;

/// The base of an operation that is called for each of so many items in place of each site.
struct OverItems {
  std::uint64_t items;
};

/// The base of one whose `operator()(item, tally)` calls `tally(counter, amount)`, and sees no
/// volume. The amounts are integers, so their order cannot matter.
struct Tallying : OverItems {
  std::uint32_t counters;
};

/// cuda/ops/each_voxel.cuh has it, and each operation's file there makes its instance.
template <class Op>
void on_gpu(const Op& op, const Slab& slab);
/// The same for `apply_in_turn`.
template <class Op>
void in_turn_on_gpu(const Op* ops, std::size_t count, const Slab& slab);

}  // namespace voxseg
