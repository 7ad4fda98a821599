#pragma once

#include "core/ops/scan.hpp"

namespace voxseg {

/// Takes the image to the queue's device, and finds its domain. Voxels where the mask, if there is
/// one, is 0 become outside. The image's labels may change from now on, but not which are inside,
/// so after a failure it can be given to another device.
///
/// Throws an input error if no voxel is inside.
Scan upload(Queue& queue, Image& image, std::span<const Label> mask = {});

/// The scan with labels of its own, and only the voxels inside where the mask is not 0. Throws an
/// input error if that leaves none.
Scan masked(Scan scan, const Volume<Label>& mask);

/// The scan with these labels, which say anew what is inside.
Scan with_labels(Scan scan, const Volume<Label>& labels);

/// As `masked`, for where the mask is 0. The scan itself if `ignored` holds nothing.
Scan without(Scan scan, const Volume<Label>& ignored);

/// The voxels inside take these labels, none of which may be kOutside there.
void adopt_labels(const Scan& scan, const Volume<Label>& labels);

/// The scan, with labels of its own.
Scan with_own_labels(Scan scan);

}  // namespace voxseg
