#pragma once

#include <string>
#include <vector>

#include "core/fit/class_summary.hpp"

namespace voxseg::app {

/// For stdout.
std::string class_table(const std::vector<ClassSummary>& classes);

}  // namespace voxseg::app
