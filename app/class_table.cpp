#include "app/class_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace voxseg::app {
namespace {

/// A column of the class table: the first few channels, with commas and no space between them.
std::string column_of(const std::vector<double>& values, int digits) {
  constexpr std::size_t kMostShown = 4;
  if (std::isnan(values.front())) return "-";
  const std::span shown(values.data(), std::min(values.size(), kMostShown));
  return fmt::format("{:.{}g}{}", fmt::join(shown, ","), digits,
                     shown.size() < values.size() ? ",..." : "");
}

}  // namespace

std::string class_table(const std::vector<ClassSummary>& classes) {
  constexpr const char* kRow = "{:>5} {:>12} {:>12} {:>{}} {:>{}}{}\n";
  std::size_t width = 12;
  for (const ClassSummary& row : classes)
    width = std::max({width, column_of(row.mean, 7).size(), column_of(row.sd, 5).size()});
  const bool has_names =
      std::ranges::any_of(classes, [](const auto& row) { return !row.name.empty(); });
  std::string table = fmt::format(kRow, "label", "voxels", "volume_ml", "mean", width + 1, "sd",
                                  width, has_names ? "  name" : "");
  for (const ClassSummary& row : classes) {
    table += fmt::format(kRow, row.label, row.voxels, fmt::format("{:.6g}", row.volume_ml),
                         column_of(row.mean, 7), width + 1, column_of(row.sd, 5), width,
                         row.name.empty() ? "" : "  " + row.name);
  }
  return table;
}

}  // namespace voxseg::app
