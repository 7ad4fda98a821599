#include "core/ops/registration/registration.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {

std::vector<std::int64_t> score_poses(Queue& queue, const HeldAtlas& atlas,
                                      const HeldPoints& points, std::span<const Pose> poses,
                                      std::span<const float> likelihoods) {
  ScorePoses op{{},
                atlas.cells(),
                points.places.data(),
                points.bins.data(),
                static_cast<std::uint32_t>(points.places.size()),
                static_cast<std::uint32_t>(points.bin_count),
                nullptr,
                nullptr};
  op.items = poses.size() * op.runs();
  op.counters = static_cast<std::uint32_t>(poses.size()) * op.pose_counters();
  return queue.run_on_tables(op.counters, [&](const Slab& slab) {
    op.poses = slab.send(poses);
    op.likelihoods = slab.send(likelihoods);
    apply(op, slab);
  });
}

std::vector<std::int64_t> pull_points(Queue& queue, const HeldAtlas& atlas,
                                      const HeldDisplacement& displacement,
                                      const PulledPoints& points,
                                      std::span<const float> likelihoods) {
  return queue.run_on_tables(likelihoods.size(), [&](const Slab& slab) {
    apply(PullPoints{{{points.lattice.nodes()}, static_cast<std::uint32_t>(likelihoods.size())},
                     atlas.cells(),
                     displacement.view(),
                     points.lattice,
                     points.bins.data(),
                     slab.send(likelihoods),
                     points.pulls.data(),
                     points.best_kinds.data()},
          slab);
  });
}

void follow_pulls(Queue& queue, const PulledPoints& points, double stiffness,
                  const HeldDisplacement& displacement) {
  constexpr int kSweeps = 6;
  constexpr float kDamping = 0.01F;
  const Lattice3 nodes = displacement.lattice;
  const auto stride = static_cast<std::int32_t>(std::rint(nodes.spacing / points.lattice.spacing));
  const auto spring =
      static_cast<float>(stiffness * stride * stride * stride / (nodes.spacing * nodes.spacing));
  queue.run_on_tables(0, [&](const Slab& slab) {
    const OverItems all{nodes.nodes()};
    auto* equations = slab.scratch<NodeEquation>(all.items);
    apply(GatherPulls{all, displacement.view(), points.lattice, stride, points.pulls.data(),
                      kDamping * spring, equations},
          slab);
    for (int half = 0; half < 2 * kSweeps; ++half)
      apply(RelaxNodes{all, nodes, equations, spring, half % 2, displacement.shifts.data()}, slab);
  });
}

}  // namespace voxseg
