#pragma once

#include "tests/reference/reference.hpp"

namespace voxseg::reference {

/// For two classes: the least energy of any labelling, above each voxel's cheapest data term.
double least_excess_energy(const Volume& volume, const TermTable& terms, const SweepRule& rule);

}  // namespace voxseg::reference
