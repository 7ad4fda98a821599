#include "core/fit/head/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace voxseg {

std::optional<std::string> why_no_room(const Grid& grid, double least_side_mm) {
  if (std::ranges::min(grid.extent.axes()) < 3) return "it has fewer than 3 slices";
  Vector3 sides = grid.spacing();
  for (std::size_t i = 0; i < 3; ++i) sides[i] *= static_cast<double>(grid.extent.axes()[i]);
  const std::string size =
      fmt::format("it measures {:.3g} x {:.3g} x {:.3g} mm", sides[0], sides[1], sides[2]);
  std::ranges::sort(sides);
  if (sides[1] < least_side_mm) return size + ", too little for a human head";
  return std::nullopt;
}

std::optional<std::string> why_no_head(const Overview& overview) {
  constexpr double kLeastMl = 100;
  constexpr double kMostMl = 100'000;
  if (overview.solid_ml >= kLeastMl && overview.solid_ml <= kMostMl &&
      !overview.points.places.empty())
    return std::nullopt;
  return fmt::format("what stands out from its background fills {:.3g} ml, too {} for a human head",
                     overview.solid_ml, overview.solid_ml > kMostMl ? "much" : "little");
}

FitMeasures measure_fit(const AtlasLevels& atlas, const Affine& affine, const Shifts& shifts,
                        const Histograms& by_priors, const Grid& grid, const Bounds& seen) {
  constexpr double kStepMm = 4;
  const Atlas& level = atlas.levels[1];
  const AtlasCells cells = level.cells(level.starts.data(), level.shares.data());
  std::vector<float> is_within(level.kinds());
  for (std::size_t kind = 0; kind < is_within.size(); ++kind)
    is_within[kind] = is_in_cranium(level.look_of(kind)) ? 1.0F / kFullShare : 0;
  const Lattice3 lattice = lattice_over(atlas.cranium_bounds.grown_by(12), kStepMm);
  const Affine to_indices = (affine * Affine::of(grid)).inverse();
  const Bounds covered = seen.grown_by(0.5);
  // The cranium's points, and those that are seen.
  const auto pieces = map_pieces(lattice.nodes(), kItemsPerPiece, [&](Range piece) {
    std::array<double, 2> sums{};
    for (std::size_t node = piece.begin; node < piece.end; ++node) {
      const Float3 place = lattice.position(lattice.site_of(node));
      const double share =
          cells.weigh(cells.lattice.around(shifts.view()(place)).nearest(), is_within.data());
      const bool is_seen = share > 0 && covered.holds(to_indices({place.x, place.y, place.z}));
      sums = {sums[0] + share, sums[1] + (is_seen ? share : 0)};
    }
    return sums;
  });
  std::array<double, 2> sums{1e-9, 0};
  for (const auto& own : pieces) sums = {sums[0] + own[0], sums[1] + own[1]};
  return {sums[0] * kStepMm * kStepMm * kStepMm / std::abs(affine.determinant()) / 1000,
          sums[1] / sums[0], distortion_of(affine),
          by_priors.information({{Look::ventricle},
                                 {Look::cortex, Look::cerebellum, Look::striatum},
                                 {Look::white, Look::stem}}),
          by_priors.information({{Look::cortex}, {Look::white}})};
}

std::optional<std::string> fault_of(const FitMeasures& measures, bool is_pose_clear,
                                    bool is_featureless) {
  constexpr double kLeastMl = 250;
  constexpr double kMostMl = 2600;
  constexpr double kLeastSeen = 0.15;
  constexpr double kMostDistortion = 0.13;
  constexpr double kLeastCortexBits = 0.03;
  const double least_bits = is_pose_clear ? 0.05 : (is_featureless ? 0.17 : 0.095);
  if (!(measures.information >= least_bits))
    return "what the scan shows does not follow a brain's anatomy";
  if (!(measures.cortex_information >= kLeastCortexBits))
    return "the scan does not tell grey matter from white";
  if (!(measures.intracranial_ml >= kLeastMl && measures.intracranial_ml <= kMostMl))
    return fmt::format("the cranium would hold {:.0f} ml", measures.intracranial_ml);
  if (!(measures.distortion <= kMostDistortion))
    return fmt::format("the head would be {:.0f} % out of shape", 100 * measures.distortion);
  if (!(measures.seen >= kLeastSeen))
    return fmt::format("the scan covers only {:.0f} % of the cranium", 100 * measures.seen);
  return std::nullopt;
}

Error misfit(const std::string& fault) {
  return input_error("the atlas does not fit: " + fault,
                     "Check that it is an MR scan of a head, with its true voxel size; or give "
                     "--atlas none and a mask of the brain, to label by intensity alone");
}

}  // namespace voxseg
