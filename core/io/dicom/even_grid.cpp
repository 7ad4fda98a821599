#include "core/io/dicom/even_grid.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/error.hpp"
#include "core/io/claims.hpp"
#include "core/io/dicom/tolerance.hpp"

namespace voxseg::io::dicom {
namespace {

/// So many equal steps in a row are a spacing, and fewer may be missing slices.
constexpr std::size_t kLeastRun = 3;
/// The part of a slice that must fit between two others for one to be missing. It lies half-way
/// between a whole slice and the half by which a table may be moved.
constexpr double kLeastGap = 0.75;
/// The grid's slices for each of the series', on average. Routine CTs mix 0.625 mm with 5 mm, which
/// takes under 8.
constexpr double kMostRepeats = 10;
/// The same with the empty ones, of which there may be three for each that is filled.
constexpr double kMostWithGaps = 4 * kMostRepeats;
/// The grid's width over the slices'. Beyond it, two of them have no column in common.
constexpr double kMostWidening = 2;

double lower_median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

Error too_scattered() {
  return input_error(
      "its slices lie too far apart to be one volume",
      "Move those that do not belong out of the folder, or restore the missing ones");
}

/// The space that a slice stands for, in millimetres along the normal.
struct Cell {
  double begin;
  double end;
};

/// The thinnest slices' spacing, and one of them.
struct Lattice {
  double step;
  std::size_t anchor;
};

/// The slices along their normal. Step `i` leads from slice `i` to the next.
class Profile {
 public:
  explicit Profile(const std::vector<Slice>& rising) : tolerance_(rising) {
    const Vector3 normal = normal_of(rising.front().frame().steps);
    for (const Slice& slice : rising) {
      heights_.push_back(dot(normal, slice.frame().position));
      thicknesses_.push_back(slice.frame().thickness);
    }
    set_pitches();
  }

  [[nodiscard]] double height(std::size_t slice) const { return heights_[slice]; }

  /// Neighbours share the space between them as their thicknesses say, unless it is a gap.
  [[nodiscard]] std::vector<Cell> cells() const {
    std::vector<Cell> all(heights_.size());
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = {heights_[i] - pitches_[i] / 2, heights_[i] + pitches_[i] / 2};
    for (std::size_t i = 0; i < steps(); ++i) {
      if (is_gap(i)) continue;
      all[i].end = all[i + 1].begin =
          heights_[i] + distance(i) * thicknesses_[i] / (2 * mean_thickness(i));
    }
    return all;
  }

  [[nodiscard]] Lattice finest() const {
    // One close neighbour does not make a slice thin, but two do.
    std::vector<double> widths = pitches_;
    for (std::size_t i = 1; i < steps(); ++i)
      widths[i] = std::min(widths[i], std::max(distance(i - 1), distance(i)));
    const auto thinnest = std::ranges::min_element(widths);
    // The mean of all such steps is free of the positions' rounding.
    std::vector<std::size_t> alike;
    double sum = 0;
    for (std::size_t i = 0; i < steps(); ++i) {
      if (!tolerance_.are_equal(*thinnest, distance(i))) continue;
      alike.push_back(i);
      sum += distance(i);
    }
    if (alike.empty()) return {*thinnest, static_cast<std::size_t>(thinnest - widths.begin())};
    return {sum / static_cast<double>(alike.size()), alike[alike.size() / 2]};
  }

 private:
  [[nodiscard]] std::size_t steps() const { return heights_.size() - 1; }
  [[nodiscard]] double distance(std::size_t step) const {
    return heights_[step + 1] - heights_[step];
  }
  [[nodiscard]] double mean_thickness(std::size_t step) const {
    return std::midpoint(thicknesses_[step], thicknesses_[step + 1]);
  }

  /// The steps that are as planned: their slices touch, or they are among several equal ones.
  [[nodiscard]] std::vector<bool> regular_steps() const {
    std::vector<bool> is_regular(steps());
    for (std::size_t i = 0, run = 0; i < steps(); ++i) {
      is_regular[i] = tolerance_.are_equal(distance(i), mean_thickness(i));
      run = i > 0 && tolerance_.are_equal(distance(i), distance(i - 1)) ? run + 1 : 1;
      for (std::size_t back = 0; run >= kLeastRun && back < kLeastRun; ++back)
        is_regular[i - back] = true;
    }
    return is_regular;
  }

  /// Slices may overlap or leave space by design, and a thickness may be absent. So it is scaled as
  /// in a regular step beside the slice, or else as in most steps.
  void set_pitches() {
    const std::vector<bool> is_regular = regular_steps();
    const bool has_regular = std::ranges::count(is_regular, true) > 0;
    std::vector<double> ratios;
    std::vector<double> own(heights_.size(), NAN);
    for (std::size_t i = 0; i < steps(); ++i) {
      const double ratio = distance(i) / mean_thickness(i);
      if (is_regular[i] || !has_regular) ratios.push_back(ratio);
      if (!is_regular[i]) continue;
      own[i] = std::fmin(own[i], ratio);
      own[i + 1] = ratio;
    }
    const double usual = lower_median(ratios);
    for (std::size_t i = 0; i < own.size(); ++i)
      pitches_.push_back(thicknesses_[i] * (std::isnan(own[i]) ? usual : own[i]));
  }

  /// Many scanners take a whole thick step from the last thin slice, and that is no gap.
  [[nodiscard]] bool is_gap(std::size_t step) const {
    const auto [thin, thick] = std::minmax(pitches_[step], pitches_[step + 1]);
    return distance(step) >
           std::max(thick + tolerance_.along(thick), std::midpoint(thin, thick) + kLeastGap * thin);
  }

  Tolerance tolerance_;
  std::vector<double> heights_;
  std::vector<double> thicknesses_;
  /// The spacing that each slice would have among its like.
  std::vector<double> pitches_;
};

/// The way along the stack for a millimetre along the normal, which a gantry's tilt turns aside.
/// Steps at which the field of view jumps do not count.
Vector3 stack_direction(const std::vector<Slice>& rising) {
  const Vector3 normal = normal_of(rising.front().frame().steps);
  std::vector<Vector3> steps;
  std::array<std::vector<double>, 3> slopes;
  for (std::size_t i = 1; i < rising.size(); ++i) {
    const Vector3& step =
        steps.emplace_back(rising[i].frame().position - rising[i - 1].frame().position);
    for (std::size_t axis = 0; axis < 3; ++axis)
      slopes[axis].push_back(step[axis] / dot(normal, step));
  }
  const Vector3 usual{lower_median(slopes[0]), lower_median(slopes[1]), lower_median(slopes[2])};
  // Two steps have four rounded ends.
  const double slack = 2 * Tolerance(rising).across();
  Vector3 sum{};
  for (const Vector3& step : steps) {
    if (length(cross(normal, step - dot(normal, step) * usual)) <= slack) sum = sum + step;
  }
  return length(sum) > 0 ? 1 / dot(normal, sum) * sum : normal;
}

/// Widens a grid of the slices' size until it holds those that are shifted sideways. Returns where
/// each then begins along that axis, to the nearest pixel.
std::vector<std::size_t> make_room(const std::vector<Slice>& rising, std::size_t axis, Grid& grid) {
  const Vector3 across = cross(grid.steps[1 - axis], grid.steps[2]);
  std::vector<double> shifts(rising.size());
  std::ranges::transform(rising, shifts.begin(), [&](const Slice& slice) {
    return std::round(dot(across, slice.frame().position - grid.origin) /
                      dot(across, grid.steps[axis]));
  });
  const auto [least, most] = std::ranges::minmax(shifts);
  std::size_t& size = axis == 0 ? grid.extent.x : grid.extent.y;
  if (!(most - least <= (kMostWidening - 1) * static_cast<double>(size))) throw too_scattered();
  size += static_cast<std::size_t>(most - least);
  grid.origin = grid.origin + least * grid.steps[axis];
  std::vector<std::size_t> starts(shifts.size());
  for (std::size_t i = 0; i < starts.size(); ++i)
    starts[i] = static_cast<std::size_t>(shifts[i] - least);
  return starts;
}

}  // namespace

Geometry even_grid_for(const std::vector<Slice>& rising, const Grid& stacked) {
  const Profile profile(rising);
  const std::vector<Cell> cells = profile.cells();
  const auto slices = static_cast<double>(rising.size());
  const Lattice finest = profile.finest();
  double covered = 0;
  for (const Cell& cell : cells) covered += cell.end - cell.begin;
  const double step = finest.step * std::ceil(covered / (finest.step * kMostRepeats * slices));

  // The first of the grid's slices at or above a height, counted from the anchor. Centres often lie
  // on the borders of cells, where rounding must not decide.
  const auto index_at = [&](double height) {
    return std::ceil((height - profile.height(finest.anchor)) / step - Tolerance::kJitter);
  };
  const double first = index_at(cells.front().begin);
  const double count = index_at(cells.back().end) - first;
  if (!(count <= kMostWithGaps * slices)) throw too_scattered();

  Grid grid = stacked;
  grid.steps[2] = step * stack_direction(rising);
  grid.origin = rising[finest.anchor].frame().position + first * grid.steps[2];
  const std::vector<std::size_t> columns = make_room(rising, 0, grid);
  const std::vector<std::size_t> rows = make_room(rising, 1, grid);
  grid.extent =
      checked_extent(static_cast<double>(grid.extent.x), static_cast<double>(grid.extent.y), count);

  UnevenSlices uneven{stacked, {}};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    uneven.sources.resize(static_cast<std::size_t>(index_at(cells[i].begin) - first));
    uneven.sources.resize(static_cast<std::size_t>(index_at(cells[i].end) - first),
                          UnevenSlices::Source{i, columns[i], rows[i]});
  }
  return {.grid = checked_grid(grid), .uneven = std::make_shared<UnevenSlices>(std::move(uneven))};
}

}  // namespace voxseg::io::dicom
