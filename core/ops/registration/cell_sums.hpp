#pragma once

#include <span>

#include "core/base/instruction_set.hpp"
#include "core/math/probability_cells.hpp"

namespace voxseg::cpu {

/// For each point, `ProbabilityCells::weighted_sum` at the eight corners from its first cell, with
/// the values that start at its row.
void sum_cells(InstructionSet set, const ProbabilityCells& atlas, const float* values,
               std::span<const std::uint32_t> firsts, const std::uint32_t* rows, Point<8>* sums);

}  // namespace voxseg::cpu
