// Slices are the volume's own planes, turned and flipped to the nearest standard view:
// radiological, with the patient's right on the left.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/parallel.hpp"
#include "core/view/parts.hpp"

namespace voxseg::view {
namespace {

/// The volume's axis that lies nearest to right, to anterior or to superior.
struct Axis {
  std::size_t stride;
  std::size_t size;
  double spacing;
  /// Whether the index grows in that direction.
  bool is_forward;
  /// The voxels to show, and the slice to cut.
  Range shown;
  std::size_t cut;
  /// Its index in the file.
  std::size_t stored_cut;

  [[nodiscard]] double millimetres() const { return spacing * static_cast<double>(shown.size()); }
};

std::array<Axis, 3> anatomical_axes(const Scene& scene) {
  const Grid& grid = scene.image.grid;
  const Vector3 spacing = grid.spacing();
  const auto likeness = [&](const std::array<std::size_t, 3>& order) {
    double sum = 0;
    for (std::size_t i = 0; i < 3; ++i)
      sum += std::abs(grid.steps[order[i]][i]) / spacing[order[i]];
    return sum;
  };
  std::array<std::size_t, 3> best{0, 1, 2};
  for (auto order = best; std::next_permutation(order.begin(), order.end());) {
    if (likeness(order) > likeness(best)) best = order;
  }
  const std::array<std::size_t, 3> strides{1, grid.extent.x, grid.extent.x * grid.extent.y};
  std::array<Axis, 3> axes{};
  for (std::size_t i = 0; i < 3; ++i) {
    const std::size_t stride = strides[best[i]];
    const std::size_t size = grid.extent.axes()[best[i]];
    std::vector<std::size_t> indices(scene.result.sample.size());
    std::ranges::transform(scene.result.sample, indices.begin(),
                           [=](std::size_t voxel) { return voxel / stride % size; });
    const auto [low, high] = std::ranges::minmax(indices);
    const std::size_t margin = 1 + (high - low) / 25;
    // The middle of a head is the gap between its halves, which shows little.
    const auto cut = indices.begin() + std::ssize(indices) * (i == 0 ? 42 : 50) / 100;
    std::ranges::nth_element(indices, cut);
    axes[i] = {
        stride,
        size,
        spacing[best[i]],
        grid.steps[best[i]][i] > 0,
        {low - std::min(low, margin), std::min(high + margin + 1, size)},
        *cut,
        std::ranges::count(scene.stored.steps, grid.steps[best[i]]) > 0 ? *cut : size - 1 - *cut};
  }
  return axes;
}

struct View {
  const char* name;
  /// Anatomical axes. The first two each point to the left or the top.
  std::size_t across;
  std::size_t down;
  std::size_t through;
};

constexpr std::array<View, 3> kViews{
    {{"axial", 0, 1, 2}, {"coronal", 0, 2, 1}, {"sagittal", 1, 2, 0}}};

/// For each pixel along a side, how far into the arrays it lies.
std::vector<std::size_t> offsets_along(const Axis& axis, double pixels_per_mm) {
  std::vector<std::size_t> offsets(
      static_cast<std::size_t>(std::max(axis.millimetres() * pixels_per_mm, 1.0)));
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const std::size_t step = (2 * i + 1) * axis.shown.size() / (2 * offsets.size());
    offsets[i] =
        axis.stride * (axis.is_forward ? axis.shown.end - 1 - step : axis.shown.begin + step);
  }
  return offsets;
}

void mark_sides(Canvas& canvas, Area area, const View& view) {
  constexpr std::array kTowards{"R", "A", "S"};
  constexpr std::array kAway{"L", "P", "I"};
  const int middle_x = area.x + area.width / 2;
  const int middle_y = area.y + area.height / 2;
  canvas.write(area.x + 10, middle_y, kTowards[view.across], kInk, Align::centre);
  canvas.write(area.x + area.width - 10, middle_y, kAway[view.across], kInk, Align::centre);
  canvas.write(middle_x, area.y + 10, kTowards[view.down], kInk, Align::centre);
  canvas.write(middle_x, area.y + area.height - 10, kAway[view.down], kInk, Align::centre);
}

}  // namespace

void draw_slices(Canvas& canvas, Area area, const Scene& scene, bool is_placed) {
  constexpr int kBorder = 20;
  const std::array<Axis, 3> axes = anatomical_axes(scene);
  std::vector<View> views(kViews.begin(), kViews.end());
  const auto is_edge_on = [&](const View& view) {
    return axes[view.across].size == 1 || axes[view.down].size == 1;
  };
  if (!std::ranges::all_of(views, is_edge_on)) std::erase_if(views, is_edge_on);
  // A lone view stands beside its overlay, and else above it.
  const bool is_lone = views.size() == 1;
  const int width = area.width / (is_lone ? 2 : static_cast<int>(views.size()));
  const int height = area.height / (is_lone ? 1 : 2);
  double pixels_per_mm = INFINITY;
  for (const View& view : views) {
    pixels_per_mm =
        std::min({pixels_per_mm, (width - 2 * kBorder) / axes[view.across].millimetres(),
                  (height - 2 * kBorder) / axes[view.down].millimetres()});
  }
  std::vector<double> values(scene.result.sample.size());
  std::ranges::transform(scene.result.sample, values.begin(),
                         [&](std::size_t voxel) { return scene.value(voxel); });
  const auto [low, high] = range_of(std::move(values));

  canvas.fill(area, {0, 0, 0});
  for (int i = 0; i < std::ssize(views); ++i) {
    const View& view = views[i];
    const Area plain{area.x + i * width, area.y, width, height};
    const Area overlaid{plain.x + (is_lone ? width : 0), plain.y + (is_lone ? 0 : height), width,
                        height};
    const std::vector<std::size_t> columns = offsets_along(axes[view.across], pixels_per_mm);
    const std::vector<std::size_t> rows = offsets_along(axes[view.down], pixels_per_mm);
    const int left = (width - static_cast<int>(columns.size())) / 2;
    const int top = (height - static_cast<int>(rows.size())) / 2;
    for (int y = 0; y < std::ssize(rows); ++y) {
      for (int x = 0; x < std::ssize(columns); ++x) {
        const std::size_t voxel =
            axes[view.through].cut * axes[view.through].stride + rows[y] + columns[x];
        // Not every voxel that is outside has kept its value.
        if (scene.label(voxel) == kOutside) continue;
        const double level = std::clamp((scene.value(voxel) - low) / (high - low), 0.0, 1.0);
        const auto grey = static_cast<std::uint8_t>(255 * level);
        for (const Area& panel : {plain, overlaid})
          canvas.blend(panel.x + left + x, panel.y + top + y, {grey, grey, grey});
        canvas.blend(overlaid.x + left + x, overlaid.y + top + y, colour_of(scene.label(voxel)),
                     0.6);
      }
    }
    canvas.write(
        plain.x + 6, plain.y + 10,
        fmt::format("{} {}", is_placed ? view.name : "slice", axes[view.through].stored_cut),
        kFaintInk);
    for (const Area& panel : {plain, overlaid}) {
      if (is_placed) mark_sides(canvas, panel, view);
    }
  }
}

}  // namespace voxseg::view
