// The outline of a patient or a specimen, from its values. docs/bodies.md describes it.
#pragma once

#include "core/ops/region/region.hpp"
#include "core/recipes/recipe.hpp"

namespace voxseg {

/// The patient or the specimen, with what it encloses. The first channel decides.
Region find_outline(const Scan& scan);

/// The scan within that outline. Throws an input error if it is empty.
Scan within_outline(const Scan& scan, const Region& outline);

/// The scan within the user's mask file or, for `--mask body`, within its outline.
Scan within_mask(Job& job, const Scan& scan);

MemoryNeed memory_for_outline(const JobShape& shape, const SegmentOptions& options);

}  // namespace voxseg
