#include "core/ops/registration/registration.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {

AffineSums affine_sums(const Points<Float3>& points, std::size_t maps, std::size_t entries,
                       std::size_t columns, const FloatAffine* affines, const float* likelihoods) {
  AffineSums sums{{},
                  points.locations.data(),
                  points.bins.data(),
                  static_cast<std::uint32_t>(points.size()),
                  static_cast<std::uint32_t>(entries / maps / columns),
                  static_cast<std::uint32_t>(columns),
                  affines,
                  likelihoods};
  sums.items = maps * sums.runs();
  sums.counters = static_cast<std::uint32_t>(maps) * sums.map_counters();
  return sums;
}

std::vector<std::int64_t> score_against_image(Queue& queue, const BinnedImage& image,
                                              std::size_t bins, const Points<Float3>& points,
                                              std::span<const FloatAffine> affines,
                                              std::span<const float> likelihoods) {
  ScoreAgainstImage op{
      affine_sums(points, affines.size(), likelihoods.size(), bins, nullptr, nullptr), image};
  return queue.run_on_tables(op.counters, [&](const Slab& slab) {
    op.affines = slab.send(affines);
    op.likelihoods = slab.send(likelihoods);
    apply(op, slab);
  });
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
  cpu::run_with_fastest([=] {
    for (float& value : values) value = portable_power(value, exponent);
  });
}

}  // namespace voxseg
