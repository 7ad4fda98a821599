#pragma once

namespace voxseg::test {

constexpr double kUsualBudgetMs = 50;
/// No chunk can keep this, so every chunk is the smallest that the planner makes.
constexpr double kImpossibleBudgetMs = 1e-4;

}  // namespace voxseg::test
