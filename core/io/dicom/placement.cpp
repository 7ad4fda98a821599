#include "core/io/dicom/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/error.hpp"
#include "core/io/claims.hpp"

namespace voxseg::io::dicom {
namespace {

/// The slices, and for each its index on a regular grid between the first and the last.
class Arrangement {
 public:
  Arrangement(const std::vector<Slice>& slices, std::vector<double> indices)
      : slices_(slices), indices_(std::move(indices)) {}

  [[nodiscard]] double count() const { return indices_.back() + 1; }

  [[nodiscard]] Vector3 step() const {
    const Frame& first = slices_.front().frame();
    if (slices_.size() == 1) return first.thickness * normal_of(first);
    return 1 / indices_.back() * (slices_.back().frame().position - first.position);
  }

  /// From where the grid puts a slice to where it says that it is.
  [[nodiscard]] Vector3 error_of(std::size_t i) const {
    return slices_[i].frame().position - slices_.front().frame().position - indices_[i] * step();
  }

  /// Whether no slice is further from its place than rounding explains.
  [[nodiscard]] bool fits() const {
    const Frame& first = slices_.front().frame();
    const Vector3 normal = normal_of(first);
    const double spacing = dot(normal, step());
    const double rounding = position_rounding();
    const double along = std::min(0.25 * spacing, std::max(0.03 * spacing, rounding));
    const double across = std::max(0.1 * length(first.steps[0]), 1.5 * rounding);
    for (std::size_t i = 0; i < slices_.size(); ++i) {
      const Vector3 error = error_of(i);
      if (std::abs(dot(normal, error)) > along || length(cross(normal, error)) > across)
        return false;
    }
    return true;
  }

  [[nodiscard]] PlacedVolume place(const std::string& warning) const {
    const File& file = *slices_.front().file;
    const Frame& first = slices_.front().frame();
    const Extent extent =
        checked_extent(static_cast<double>(file.columns), static_cast<double>(file.rows), count());
    PlacedVolume volume{
        checked_grid({extent, {first.steps[0], first.steps[1], step()}, first.position}),
        std::vector<std::optional<Slice>>(extent.z), warning};
    for (std::size_t i = 0; i < slices_.size(); ++i) {
      volume.slices[static_cast<std::size_t>(indices_[i])] = slices_[i];
    }
    return volume;
  }

  /// Neighbours share the space between them as their thicknesses say.
  [[nodiscard]] std::vector<UnevenSlice> true_slices() const {
    const Vector3 normal = normal_of(slices_.front().frame());
    const auto reach = [&](std::size_t from, std::size_t to) {
      const Frame& own = slices_[from].frame();
      const Frame& other = slices_[to].frame();
      return std::abs(dot(normal, other.position - own.position)) * own.thickness /
             (own.thickness + other.thickness);
    };
    std::vector<UnevenSlice> all;
    for (std::size_t i = 0; i < slices_.size(); ++i) {
      const double mm =
          reach(i, i > 0 ? i - 1 : 1) + reach(i, i + 1 < slices_.size() ? i + 1 : i - 1);
      all.push_back({dot(normal, error_of(i)), mm / dot(normal, step())});
    }
    return all;
  }

 private:
  /// Some scanners write positions with one decimal, and most with two or more.
  [[nodiscard]] double position_rounding() const {
    const bool one_decimal = std::all_of(slices_.begin(), slices_.end(), [](const Slice& slice) {
      return std::ranges::all_of(slice.frame().position, [](double mm) {
        return std::abs(std::remainder(mm, 0.1)) < 1e-6;
      });
    });
    return one_decimal ? 0.101 : 0.015;
  }

  const std::vector<Slice>& slices_;
  std::vector<double> indices_;
};

/// The slices on either side of the first step that differs most from the usual one, and how it
/// does.
std::array<std::string, 2> describe_gap(const std::vector<Slice>& slices,
                                        const std::vector<Vector3>& steps) {
  std::vector<Vector3> sorted = steps;
  std::sort(sorted.begin(), sorted.end(), [](auto a, auto b) { return length(a) < length(b); });
  // Where the spacing changes for good, the place to name is that of the change.
  const bool starts_evenly = length(steps[1] - steps[0]) < 0.03 * length(steps[0]);
  const Vector3 usual = starts_evenly ? steps[0] : sorted[(sorted.size() - 1) / 2];
  std::size_t worst = 0;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (length(steps[i] - usual) > 1.05 * length(steps[worst] - usual)) worst = i;
  }
  const std::string pair = name_of(slices[worst]) + " and " + name_of(slices[worst + 1]);
  const Vector3 normal = normal_of(slices.front().frame());
  const Vector3 excess = steps[worst] - usual;
  if (std::abs(dot(normal, excess)) < 0.1 * length(excess)) {
    return {pair, fmt::format(" are shifted sideways by {:.3g} mm", length(excess))};
  }
  return {pair, fmt::format(" are {:.4g} mm apart, and others {:.4g} mm", length(steps[worst]),
                            length(usual))};
}

/// Takes each step for a whole number of the shortest.
std::vector<double> indices_with_gaps(const std::vector<Vector3>& steps) {
  double shortest = INFINITY;
  for (const Vector3& step : steps) shortest = std::min(shortest, length(step));
  std::vector<double> indices{0};
  for (const Vector3& step : steps)
    indices.push_back(indices.back() + std::round(length(step) / shortest));
  return indices;
}

}  // namespace

PlacedVolume place_slices(const std::vector<Slice>& rising, bool allow_uneven) {
  std::vector<double> in_turn(rising.size());
  std::iota(in_turn.begin(), in_turn.end(), 0);
  const Arrangement even(rising, in_turn);
  if (rising.size() < 3 || even.fits()) return even.place("");

  std::vector<Vector3> steps;
  for (std::size_t i = 1; i < rising.size(); ++i) {
    steps.push_back(rising[i].frame().position - rising[i - 1].frame().position);
  }
  const auto [pair, how] = describe_gap(rising, steps);
  const std::string gap = "two slices" + how;
  if (!allow_uneven) {
    throw input_error("a slice is missing, or the slices are unevenly spaced",
                      "Restore any missing files, or go on regardless with --allow-uneven-slices")
        .followed_by(" " + pair + how + ".");
  }
  const Arrangement gapped(rising, indices_with_gaps(steps));
  const auto [thinnest, thickest] =
      std::ranges::minmax(rising, {}, [](const Slice& slice) { return slice.frame().thickness; });
  if (thickest.frame().thickness < 1.05 * thinnest.frame().thickness &&
      gapped.count() <= 4 * even.count() && gapped.fits()) {
    return gapped.place(fmt::format("{}; {:.0f} empty slices with label 0 fill the gaps", gap,
                                    gapped.count() - even.count()));
  }
  double worst = 0;
  for (std::size_t i = 0; i < rising.size(); ++i) worst = std::max(worst, length(even.error_of(i)));
  PlacedVolume volume =
      even.place(fmt::format("{}; the labels are stacked evenly, up to {:.3g} mm from their "
                             "places, and each slice counts with its own thickness",
                             gap, worst));
  volume.uneven_slices = even.true_slices();
  return volume;
}

}  // namespace voxseg::io::dicom
