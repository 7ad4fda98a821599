// The values of a volume of labels, such as a start or a mask to choose from.
#pragma once

#include <set>

#include "core/io/stored_voxels.hpp"
#include "core/run/context.hpp"

namespace voxseg::run {

/// Throws an input error unless all are whole numbers from 0 to 65,535. What has no data is 0.
Buffer<std::uint16_t> labels_of(const io::Channel& channel, const Grid& grid);

/// 1 where any channel has one of the `chosen` labels, and else 0. Those that are nowhere get a
/// warning, or an input error if that is all of them.
Buffer<Label> where_labelled(const io::StoredVoxels& mask, const Grid& grid,
                             const std::set<std::uint16_t>& chosen, Context& context);

}  // namespace voxseg::run
