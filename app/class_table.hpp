#pragma once

#include <string>
#include <vector>

#include "core/measure/class_summary.hpp"

namespace voxseg::app {

/// For stdout.
std::string class_table(const std::vector<ClassSummary>& classes);

}  // namespace voxseg::app
