// How far a fit trusts itself.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace voxseg {

struct Quality {
  /// From 0 to 1.
  double score = 1;
  /// What it is made of, by their names in a report.
  std::vector<std::pair<std::string, double>> measures = {};
};

}  // namespace voxseg
