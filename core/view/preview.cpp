#include "core/view/preview.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/view/parts.hpp"

namespace voxseg::view {
namespace {

std::string volume_text(double ml) {
  constexpr std::array kUnits{"ml", "mm³", "nl", "pl", "µm³"};
  std::size_t unit = 0;
  for (; ml > 0 && ml < 0.1 && unit + 1 < kUnits.size(); ++unit) ml *= 1000;
  return fmt::format("{:.5g} {}", ml, kUnits[unit]);
}

void draw_legend(Canvas& canvas, Area area, const std::vector<ClassSummary>& classes) {
  constexpr int kLine = 21;
  const auto room = static_cast<std::size_t>(area.height / kLine);
  const std::size_t shown = classes.size() > room ? room - 1 : classes.size();
  int y = area.y + kLine / 2;
  for (const ClassSummary& row : std::span(classes).first(shown)) {
    canvas.fill({area.x, y - 7, 14, 14}, colour_of(row.label));
    canvas.write(area.x + 24, y, fmt::format("{}  {}", row.label, row.name), kInk, Align::left,
                 area.width - 130);
    canvas.write(area.x + area.width, y, volume_text(row.volume_ml), kInk, Align::right);
    y += kLine;
  }
  if (shown < classes.size())
    canvas.write(area.x + 24, y, fmt::format("and {} more", classes.size() - shown), kFaintInk);
}

}  // namespace

std::array<double, 2> range_of(std::vector<double> values) {
  const auto tail = std::ssize(values) / 500;
  const auto at = [&](std::ptrdiff_t rank) {
    std::nth_element(values.begin(), values.begin() + rank, values.end());
    return values[rank];
  };
  const double low = at(tail);
  const double high = at(std::ssize(values) - 1 - tail);
  return {low, high > low ? high : low + std::max(std::abs(low), 1.0)};
}

std::string preview_png(const Image& image, const Segmentation& result, const Grid& stored,
                        bool is_placed) {
  const Scene scene{image, result, stored};
  Canvas canvas(kPreviewWidth, kPreviewHeight, {24, 24, 24});
  draw_slices(canvas, {0, 0, kPreviewWidth, 640}, scene, is_placed);
  draw_legend(canvas, {20, 655, 320, 190}, result.classes);
  draw_histogram(canvas, {400, 655, 700, 195}, scene);
  return canvas.png();
}

}  // namespace voxseg::view
