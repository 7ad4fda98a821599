// A CT's structures, and their densitometry.
#pragma once

#include "core/measure/label_volume.hpp"
#include "core/recipes/ct/compartments.hpp"

namespace voxseg {

Compartments find_compartments(const CtScan& ct, const Anatomy& anatomy);

/// The scan has the input's own values, and the final labels of the tissues.
LabelVolume ct_structures(const Scan& scan, const Anatomy& anatomy,
                          const Compartments& compartments, const Model& tissues);

/// What both add to `memory_for_anatomy`.
MemoryNeed memory_for_ct_structures(const JobShape& shape);

}  // namespace voxseg
