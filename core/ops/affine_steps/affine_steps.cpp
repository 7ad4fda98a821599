#include "core/ops/affine_steps/affine_steps.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {

void on_cpu(const StepAffines& op, const Slab& slab) {
  for_pieces(op.items, 1, [&](Range one) {
    cpu::run_with(slab.instructions, [copy = op, map = one.begin] {
      for (std::uint32_t i = 0; i < copy.margins(); ++i) copy.sum_margin(map, i);
      for (std::uint32_t i = 0; i < copy.entries(); ++i) copy.estimate(map, i);
    });
    op.step(one.begin);
    for (std::uint32_t i = 0; i < op.map_counters(); ++i) op.clear(one.begin, i);
  });
}

std::vector<std::int64_t> step_affines(Queue& queue, const DeviceMap& atlas,
                                       const Points<Float3>& points,
                                       std::span<const float> likelihoods,
                                       const AffineSchedule& schedule,
                                       std::vector<AffineState>& states) {
  std::vector<FloatAffine> narrowed(states.size());
  std::ranges::transform(states, narrowed.begin(),
                         [](const AffineState& state) { return state.map.narrowed(); });
  const Table<AffineState> own_states = queue.copy_of<AffineState>(states);
  const Table<FloatAffine> affines = queue.copy_of<FloatAffine>(narrowed);
  const Table<float> ratios = queue.copy_of(likelihoods);
  const ScoreAffines score{affine_sums(points, states.size(), likelihoods.size(),
                                       atlas.map->classes, affines.data(), ratios.data()),
                           atlas.cells()};
  std::vector<std::int64_t> counters = queue.run_on_tables(score.counters, [&](const Slab& slab) {
    StepAffines step{{states.size()},
                     slab.counters,
                     score.point_count,
                     score.rows,
                     score.columns,
                     slab.send(schedule.groups),
                     schedule.prior,
                     schedule.longest_step,
                     true,
                     own_states.data(),
                     slab.scratch<std::int64_t>(states.size() * (score.rows + score.columns)),
                     affines.data(),
                     ratios.data()};
    for (int done = 1; done <= schedule.steps; ++done) {
      apply(score, slab);
      step.clears = done < schedule.steps;
      apply(step, slab);
    }
  });
  states = queue.read(own_states);
  return counters;
}

}  // namespace voxseg
