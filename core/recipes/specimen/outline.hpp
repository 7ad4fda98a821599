// The outline of a patient or a specimen, from its values. docs/specimens.md describes it.
#pragma once

#include "core/ops/region/region.hpp"
#include "core/recipes/recipe.hpp"

namespace voxseg {

/// The scan within an outline. Throws an input error if it is empty.
Scan within_outline(const Scan& scan, const Region& outline);

/// The scan within the user's mask file or, for `--mask body`, within the outline that its first
/// channel shows.
Scan within_mask(Job& job, const Scan& scan);

/// The same for a scan that the user says is a patient's CT, which is never taken for a specimen.
Scan within_mask_of_patient(Job& job, const Scan& scan);

MemoryNeed memory_for_outline(const JobShape& shape, const SegmentOptions& options);

}  // namespace voxseg
