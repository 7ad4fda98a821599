#pragma once

#include "core/ops/scan.hpp"

namespace voxseg {

/// Takes the image to the queue's device, and finds its domain. Voxels where the mask, if there is
/// one, is 0 become outside. The image's labels may change from now on, but not which are inside,
/// so after a failure it can be given to another device.
///
/// Throws an input error if no voxel is inside.
Scan upload(Queue& queue, Image& image, std::span<const Label> mask = {});

/// The scan, with labels of its own.
Scan with_own_labels(Scan scan);

}  // namespace voxseg
