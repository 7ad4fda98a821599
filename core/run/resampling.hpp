// From a volume's own grid onto another, by where both say that they lie.
#pragma once

#include "core/base/affine.hpp"
#include "core/base/parallel.hpp"
#include "core/io/stored_voxels.hpp"

namespace voxseg::run {

/// Whether every voxel of `part` is one of `whole`, as when a mask is cropped to its extent.
bool is_cropped_from(const Grid& part, const Grid& whole);

/// Whether the boxes around them meet.
bool may_overlap(const Grid& a, const Grid& b);

/// For labels. Beyond `from` they are 0.
template <class Value>
Buffer<Value> resample_nearest(const Buffer<Value>& values, const Grid& from, const Grid& onto);

/// As floats. Beyond `from`, and where the nearest voxel has no data, they have none.
io::StoredVoxels resample_linear(const io::StoredVoxels& stored, const Grid& from,
                                 const Grid& onto);

}  // namespace voxseg::run
