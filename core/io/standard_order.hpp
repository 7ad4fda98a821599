// Labels must not depend on how a file stores its axes, so a scan is worked on in one order.
#pragma once

#include "core/base/buffer.hpp"
#include "core/io/alignment.hpp"
#include "core/io/stored_voxels.hpp"

namespace voxseg::io {

/// The same voxels, with their axes nearest to right, anterior and superior, but that of thick
/// slices or of a single one last. A volume without a place stays as it is.
Geometry in_standard_order(const Geometry& geometry);

/// A channel with that geometry, as an image in that order.
Image in_standard_order(const Channel& channel, const Geometry& geometry, Zeros zeros);

/// Turns one volume or several from the order of the alignment's other volume into its image's.
template <class T>
void reorder(Buffer<T>& volumes, const Alignment& alignment);

/// The same for a lone channel before it is loaded, if that moves fewer bytes than its samples and
/// its labels would. Returns whether it has.
bool reorder_stored(StoredVoxels& stored, const Alignment& alignment);

/// The same for a lone channel that was loaded with those `zeros`.
void reorder(LoadedImage& loaded, Zeros zeros, const Alignment& alignment);

}  // namespace voxseg::io
