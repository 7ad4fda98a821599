// Slices are the volume's own planes, turned and flipped to the nearest standard view:
// radiological, with the patient's right on the left.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/base/parallel.hpp"
#include "core/view/parts.hpp"

namespace voxseg::view {
namespace {

/// The volume's axis that lies nearest to right, to anterior or to superior.
struct Axis {
  std::size_t stride;
  std::size_t size;
  double spacing;
  /// Whether the index grows in that direction, and as its file has it.
  bool is_forward;
  bool is_as_stored;
  /// The voxels to show.
  Range shown;
  /// How many of the sample's voxels lie in each slice or before it.
  std::vector<std::size_t> counts;

  [[nodiscard]] double millimetres() const { return spacing * static_cast<double>(shown.size()); }
  /// The slice before which that share of the labelled voxels lies.
  [[nodiscard]] std::size_t slice_at(double share) const {
    return std::ranges::upper_bound(
               counts, static_cast<std::size_t>(share * static_cast<double>(counts.back() - 1))) -
           counts.begin();
  }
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
    const std::size_t size = grid.extent.axes()[best[i]];
    const Vector3& step = grid.steps[best[i]];
    Axis& axis = axes[i] = {strides[best[i]],
                            size,
                            spacing[best[i]],
                            step[i] > 0,
                            std::ranges::count(scene.stored.grid.steps, step) > 0,
                            {},
                            std::vector<std::size_t>(size)};
    for (const std::size_t voxel : scene.result.sample) ++axis.counts[voxel / axis.stride % size];
    std::partial_sum(axis.counts.begin(), axis.counts.end(), axis.counts.begin());
    // Enough to show what lies around the labels, and so what they have missed.
    const std::size_t low = axis.slice_at(0);
    const std::size_t high = axis.slice_at(1);
    const std::size_t margin = 1 + (high - low) / 10;
    axis.shown = {low - std::min(low, margin), std::min(high + margin + 1, size)};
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

enum class Overlay { outlines, classes, structures, thickness };

/// One slice, in its part of the picture.
struct Panel {
  Area area;
  View view;
  std::size_t slice;
  Overlay overlay;
  double pixels_per_mm = 0;
};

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

/// The labels of a picture's pixels that lie on a border, and 0 elsewhere. A border is drawn once,
/// on the side of the higher label.
std::vector<std::uint16_t> borders_of(const std::vector<std::uint16_t>& labels, std::size_t width) {
  std::vector<std::uint16_t> borders(labels.size());
  for (std::size_t first = 0; first < labels.size(); first += width) {
    const std::uint16_t* own = &labels[first];
    const std::uint16_t* above = first > 0 ? own - width : own;
    const std::uint16_t* below = first + width < labels.size() ? own + width : own;
    std::uint16_t* least = &borders[first];
    for (std::size_t x = 0; x < width; ++x) least[x] = std::min(above[x], below[x]);
    for (std::size_t x = 1; x < width; ++x) least[x] = std::min(least[x], own[x - 1]);
    for (std::size_t x = 1; x < width; ++x) least[x - 1] = std::min(least[x - 1], own[x]);
    for (std::size_t x = 0; x < width; ++x) {
      const std::uint16_t label = own[x];
      least[x] = least[x] < label ? label : kOutside;
    }
  }
  return borders;
}

class Painter {
 public:
  Painter(Canvas& canvas, const Scene& scene)
      : canvas_(canvas), scene_(scene), axes_(anatomical_axes(scene)) {
    const auto is_edge_on = [&](const View& view) {
      return axes_[view.across].size == 1 || axes_[view.down].size == 1;
    };
    if (!std::ranges::all_of(views_, is_edge_on)) std::erase_if(views_, is_edge_on);
  }

  [[nodiscard]] bool is_flat() const { return views_.size() == 1; }

  /// Each view, through the middle of the labels.
  void add_middles(Area area, Overlay overlay) {
    std::vector<Panel> row;
    // The middle of a head is the gap between its halves, which shows little.
    for (const View& view : views_)
      row.push_back(
          {{}, view, axes_[view.through].slice_at(view.through == 0 ? 0.42 : 0.5), overlay});
    add_row(area, row);
  }

  /// Slices from one end of the labels to the other, in the view that has the `rank` by resolution.
  void add_series(Area area, std::size_t rank) {
    constexpr int kSlices = 6;
    std::vector<View> views = views_;
    std::ranges::stable_sort(views, {}, [&](const View& view) {
      return -std::round(2 * std::log2(axes_[view.through].spacing));
    });
    const View& view = views.at(rank);
    const Axis& axis = axes_[view.through];
    const std::size_t first = axis.slice_at(0.02);
    std::vector<Panel> row;
    for (std::size_t i = 0; i < kSlices; ++i)
      row.push_back(
          {{}, view, first + (axis.slice_at(0.98) - first) * i / (kSlices - 1), Overlay::classes});
    if (!axis.is_forward) std::ranges::reverse(row);
    add_row(area, row);
  }

  void paint() {
    for_pieces(panels_.size(), 1, [&](Range one) {
      draw_voxels(panels_[one.begin]);
      draw_marks(panels_[one.begin]);
    });
  }

 private:
  /// They share the area, and one scale.
  void add_row(Area area, const std::vector<Panel>& row) {
    const int width = area.width / static_cast<int>(row.size());
    double pixels_per_mm = INFINITY;
    for (const Panel& panel : row) {
      pixels_per_mm = std::min({pixels_per_mm, (width - 8) / axes_[panel.view.across].millimetres(),
                                (area.height - 8) / axes_[panel.view.down].millimetres()});
    }
    for (const Panel& panel : row) {
      panels_.push_back({{area.x, area.y, width, area.height},
                         panel.view,
                         panel.slice,
                         panel.overlay,
                         pixels_per_mm});
      area.x += width;
    }
  }

  [[nodiscard]] std::uint8_t grey_of(double value) const {
    // A voxel without data may hold any number.
    const bool has_data = value >= scene_.loaded.lowest - 1e-3 * (window_[1] - window_[0]) &&
                          value <= scene_.loaded.highest + 1e-3 * (window_[1] - window_[0]);
    return static_cast<std::uint8_t>(
        has_data ? 255 * std::clamp((value - window_[0]) / (window_[1] - window_[0]), 0.0, 1.0)
                 : 0);
  }

  /// Parcels are thin and many, so the structures among them recede.
  [[nodiscard]] double opacity_of(int label, Overlay overlay) const {
    if (overlay == Overlay::outlines || overlay == Overlay::thickness) return 1;
    const std::span<const ClassSummary> parcels = scene_.result.parcels();
    if (overlay == Overlay::classes || parcels.empty()) return 0.55;
    return label >= parcels.front().label ? 1 : 0.2;
  }

  /// The converted voxels at the sums of the rows' and the columns' offsets.
  template <class T, class Convert>
  static auto pixels_of(std::span<const T> volume, std::span<const std::size_t> rows,
                        std::span<const std::size_t> columns, const Convert& convert) {
    std::vector<decltype(convert(T{}))> pixels(rows.size() * columns.size());
    for (std::size_t y = 0; y < rows.size(); ++y) {
      auto* row = &pixels[y * columns.size()];
      if (y > 0 && rows[y] == rows[y - 1]) {
        std::copy(row - columns.size(), row, row);
        continue;
      }
      const T* voxels = &volume[rows[y]];
      for (const std::size_t column : columns) *row++ = convert(voxels[column]);
    }
    return pixels;
  }

  void draw_voxels(const Panel& panel) {
    const std::vector<std::size_t> columns =
        offsets_along(axes_[panel.view.across], panel.pixels_per_mm);
    const std::vector<std::size_t> rows =
        offsets_along(axes_[panel.view.down], panel.pixels_per_mm);
    const int width = static_cast<int>(columns.size());
    const int height = static_cast<int>(rows.size());
    const int left = panel.area.x + (panel.area.width - width) / 2;
    const int top = panel.area.y + (panel.area.height - height) / 2;
    const std::size_t plane = panel.slice * axes_[panel.view.through].stride;
    const auto gather = [&](auto volume, const auto& convert) {
      return pixels_of(volume.subspan(plane), rows, columns, convert);
    };
    const Calibration calibration = scene_.image.calibrations.front();
    const std::vector<std::uint8_t> greys = scene_.image.with_channel(0, [&](auto samples) {
      return gather(samples, [&](double sample) { return grey_of(calibration.value(sample)); });
    });
    const auto widened = [](auto label) { return static_cast<std::uint16_t>(label); };
    const Segmentation& result = scene_.result;
    const bool has_structures = panel.overlay == Overlay::structures;
    const bool has_shades = panel.overlay == Overlay::thickness;
    const std::span<const ClassSummary> regions =
        has_structures ? scene_.structures()->regions : result.classes;
    // Only a head has lesions, and its labels are small.
    const auto lesion = static_cast<std::uint16_t>(result.classes.back().label + 1);
    const auto lesions = result.label_volumes.find(Output::lesions);
    const bool shows_lesions =
        panel.overlay <= Overlay::classes && lesions != result.label_volumes.end();
    const auto colour_for = [&](int label) {
      if (has_shades) return colour_on_scale(static_cast<std::uint8_t>(label));
      if (shows_lesions && label == lesion) return kLesionColour;
      return colour_of(*std::ranges::lower_bound(regions, label, {}, &ClassSummary::label));
    };
    const auto labels_of = [&](const LabelVolume& volume) {
      return std::visit([&](const auto& own) { return gather(own.span(), widened); },
                        volume.voxels);
    };
    std::vector<std::uint16_t> labels = has_structures ? labels_of(*scene_.structures())
                                        : has_shades   ? gather(scene_.shades, widened)
                                        : result.wide_labels.size() > 0
                                            ? gather(result.wide_labels.span(), widened)
                                            : gather(scene_.image.labels.span(), widened);
    if (shows_lesions) {
      std::ranges::transform(labels, labels_of(lesions->second), labels.begin(),
                             [&](auto label, auto mark) { return mark != 0 ? lesion : label; });
    }
    const bool outlines = panel.overlay == Overlay::outlines;
    if (outlines) labels = borders_of(labels, columns.size());
    // Label 0 keeps a tint that covers nothing.
    std::vector<std::optional<Tint>> tints(std::ranges::max(labels) + std::size_t{1});
    tints[kOutside] = Tint({}, 0);
    // Thin lines need a darker ground.
    const int brightness = outlines ? 179 : 256;
    std::vector<Colour> row(columns.size());
    for (int y = 0; y < height; ++y) {
      const std::uint8_t* own_greys = &greys[y * row.size()];
      const std::uint16_t* own_labels = &labels[y * row.size()];
      for (Colour& pixel : row) {
        const auto grey = static_cast<std::uint8_t>(*own_greys++ * brightness >> 8);
        const int label = *own_labels++;
        std::optional<Tint>& tint = tints[label];
        if (!tint) tint = Tint(colour_for(label), opacity_of(label, panel.overlay));
        pixel = tint->over({grey, grey, grey});
      }
      canvas_.put(left, top + y, row);
    }
  }

  void draw_marks(const Panel& panel) {
    const auto& [area, view, slice, overlay, scale] = panel;
    const Axis& through = axes_[view.through];
    const bool has_sides = scene_.stored.is_placed && scene_.stored.knows_sides;
    const bool is_large = area.width > 250;
    canvas_.write(
        area.x + 6, area.y + 11,
        fmt::format("{}{}", is_large ? std::string(has_sides ? view.name : "slice") + " " : "",
                    through.is_as_stored ? slice : through.size - 1 - slice),
        kInk);
    if (!has_sides) return;
    constexpr std::array kTowards{"R", "A", "S"};
    constexpr std::array kAway{"L", "P", "I"};
    const auto mark = [&](int x, int y, const char* letter) {
      canvas_.fill({x - 7, y - 8, 14, 16}, {0, 0, 0}, 0.6);
      canvas_.write(x, y, letter, kInk, Align::centre);
    };
    mark(area.x + 11, area.y + area.height / 2, kTowards[view.across]);
    mark(area.x + area.width - 11, area.y + area.height / 2, kAway[view.across]);
    if (!is_large) return;
    mark(area.x + area.width / 2, area.y + 11, kTowards[view.down]);
    mark(area.x + area.width / 2, area.y + area.height - 11, kAway[view.down]);
  }

  Canvas& canvas_;
  const Scene& scene_;
  std::array<Axis, 3> axes_;
  std::vector<View> views_{kViews.begin(), kViews.end()};
  std::array<double, 2> window_ = scene_.result.window.value_or(scene_.range);
  std::vector<Panel> panels_;
};

void draw_middles(Canvas& canvas, Area area, const Scene& scene, Overlay overlay) {
  canvas.fill(area, {0, 0, 0});
  Painter painter(canvas, scene);
  painter.add_middles(area, overlay);
  painter.paint();
}

}  // namespace

void draw_slices(Canvas& canvas, Area area, const Scene& scene) {
  canvas.fill(area, {0, 0, 0});
  Painter painter(canvas, scene);
  if (painter.is_flat()) {
    painter.add_middles({area.x, area.y, area.width / 2, area.height}, Overlay::outlines);
    painter.add_middles({area.x + area.width / 2, area.y, area.width / 2, area.height},
                        Overlay::classes);
  } else {
    const int small = area.width / 6;
    const int large = area.height - 2 * small;
    painter.add_middles({area.x, area.y, area.width, large}, Overlay::outlines);
    for (int rank = 0; rank < 2; ++rank)
      painter.add_series({area.x, area.y + large + rank * small, area.width, small}, rank);
  }
  painter.paint();
}

void draw_structures(Canvas& canvas, Area area, const Scene& scene) {
  draw_middles(canvas, area, scene, Overlay::structures);
}

void draw_thickness(Canvas& canvas, Area area, const Scene& scene) {
  draw_middles(canvas, area, scene, Overlay::thickness);
}

}  // namespace voxseg::view
