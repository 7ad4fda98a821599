#include "core/ops/registration/registration.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {
namespace {

/// `against` is what the operation has beside its base.
template <class Op, class Against>
std::vector<std::int64_t> run_affine_sums(Queue& queue, const Against& against, std::size_t columns,
                                          const Points<Float3>& points,
                                          std::span<const FloatAffine> affines,
                                          std::span<const float> likelihoods) {
  Op op{{{},
         points.locations.data(),
         points.bins.data(),
         static_cast<std::uint32_t>(points.size()),
         static_cast<std::uint32_t>(likelihoods.size() / affines.size() / columns),
         static_cast<std::uint32_t>(columns),
         nullptr,
         nullptr},
        against};
  op.items = affines.size() * op.runs();
  op.counters = static_cast<std::uint32_t>(affines.size()) * op.map_counters();
  return queue.run_on_tables(op.counters, [&](const Slab& slab) {
    op.affines = slab.send(affines);
    op.likelihoods = slab.send(likelihoods);
    apply(op, slab);
  });
}

}  // namespace

std::vector<std::int64_t> score_affines(Queue& queue, const DeviceMap& atlas,
                                        const Points<Float3>& points,
                                        std::span<const FloatAffine> affines,
                                        std::span<const float> likelihoods) {
  return run_affine_sums<ScoreAffines>(queue, atlas.cells(), atlas.map->classes, points, affines,
                                       likelihoods);
}

std::vector<std::int64_t> score_against_image(Queue& queue, const BinnedImage& image,
                                              std::size_t bins, const Points<Float3>& points,
                                              std::span<const FloatAffine> affines,
                                              std::span<const float> likelihoods) {
  return run_affine_sums<ScoreAgainstImage>(queue, image, bins, points, affines, likelihoods);
}

std::vector<std::int64_t> lattice_e_step(Queue& queue, const DeviceMap& atlas,
                                         const DeviceDisplacement& displacement,
                                         const Points<std::uint32_t>& points,
                                         std::span<const float> likelihoods,
                                         const GradientField& gradients,
                                         const Table<std::uint8_t>& likeliest) {
  return queue.run_on_tables(likelihoods.size(), [&](const Slab& slab) {
    apply(LatticeEStep{{{points.size()}, static_cast<std::uint32_t>(likelihoods.size())},
                       atlas.cells(),
                       displacement.view(),
                       gradients.lattice,
                       points.locations.data(),
                       points.bins.data(),
                       slab.send(likelihoods),
                       gradients.vectors.data(),
                       likeliest.data()},
          slab);
  });
}

ZoneNodes count_zone(Queue& queue, const DeviceMap& atlas, std::span<const float> is_within,
                     const DeviceDisplacement& displacement, const NodesInScan& nodes) {
  const Tallying runs{{divide_up(nodes.lattice.nodes(), CountZone::kRunNodes)}, 2};
  const std::vector<std::int64_t> sums = queue.run_on_tables(runs.counters, [&](const Slab& slab) {
    apply(CountZone{runs, atlas.cells(), slab.send(is_within), displacement.view(), nodes}, slab);
  });
  return {static_cast<double>(sums[0]) / kCellWeight, static_cast<double>(sums[1]) / kCellWeight,
          nodes.lattice.spacing};
}

void match_image(Queue& queue, const BinnedImage& image, const DeviceDisplacement& displacement,
                 StudentNoise noise, const ImageMatch& tables) {
  queue.run_on_tables(0, [&](const Slab& slab) {
    apply(MatchImage{{tables.nodes.size()},
                     image,
                     displacement.view(),
                     tables.gradients.lattice,
                     tables.nodes.data(),
                     tables.targets.data(),
                     1 / noise.sd,
                     noise.freedom,
                     tables.values.data(),
                     tables.gradients.vectors.data(),
                     tables.residuals.data()},
          slab);
  });
}

void raise_to_power(std::span<float> values, float exponent) {
  cpu::run_with(cpu::supported_instruction_sets().back(), [=] {
    for (float& value : values) value = portable_power(value, exponent);
  });
}

}  // namespace voxseg
