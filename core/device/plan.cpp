#include "core/device/plan.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace voxseg {

void StagedLoad::for_stages(Range units,
                            const std::function<void(std::size_t, Range)>& visit) const {
  std::size_t start = 0;
  for (std::size_t stage = 0; stage < stages_.size(); start += stages_[stage++].units) {
    const std::size_t end = start + stages_[stage].units;
    const Range own{std::clamp(units.begin, start, end) - start,
                    std::clamp(units.end, start, end) - start};
    if (own.size() > 0) visit(stage, own);
  }
}

Load StagedLoad::whole() const {
  Load all{0, SIZE_MAX, SIZE_MAX, {}};
  for (const Load& stage : stages_) {
    all.units += stage.units;
    if (stage.units > 0)
      all.least_units = std::min({all.least_units, stage.least_units, stage.units});
    all.most_units = std::min(all.most_units, stage.most_units);
  }
  all.steps = [this](Range units) {
    double steps = 0;
    for_stages(units, [&](std::size_t stage, Range own) {
      // A launch that leaves most of the GPU idle takes as long as one that does not.
      const auto idle =
          static_cast<double>(stages_[stage].least_units) / static_cast<double>(own.size());
      steps += stages_[stage].steps(own) * std::max(idle, 1.0);
    });
    return steps;
  };
  return all;
}

Plan::Plan(double budget_ms, double nominal_steps_per_ms)
    : target_ms_(budget_ms / kHeadroom),
      nominal_steps_per_ms_(nominal_steps_per_ms),
      steps_per_ms_(nominal_steps_per_ms),
      trusted_steps_(target_ms_ * nominal_steps_per_ms / kFirstCaution) {}

Plan::Chunk Plan::next(const Load& load, std::size_t first) const {
  const double limit = std::min(trusted_steps_, target_ms_ * steps_per_ms_);
  std::size_t end = first + std::min(load.units - first, load.most_units);
  if (const double all = load.steps({first, end}); all > limit) {
    // Even chunks: a sliver at the end would be mostly latency, and make the GPU look slow.
    const double goal = std::min(limit, 1.01 * all / std::ceil(all / limit));
    std::size_t fitting = std::min(first + std::max<std::size_t>(load.least_units, 1), end);
    while (fitting < end) {
      const std::size_t middle = end - (end - fitting) / 2;
      if (load.steps({first, middle}) <= goal) {
        fitting = middle;
      } else {
        end = middle - 1;
      }
    }
  }
  const double steps = load.steps({first, end});
  const double idle = static_cast<double>(load.least_units) / static_cast<double>(end - first);
  return {{first, end},
          steps,
          std::min(steps / steps_per_ms_, target_ms_),
          steps * std::max(idle, 1.0) / limit};
}

void Plan::learn(const Chunk& chunk, double milliseconds) {
  // The time includes a fixed latency, so scaling it up errs on the safe side. But a chunk that is
  // little else tells nothing, and one that was quick may only have had cheap voxels.
  constexpr double kMostSpeedUp = 1.25;
  const bool is_brief = milliseconds < target_ms_ / (2 * kMostGrowth);
  const double measured = is_brief ? INFINITY : std::max(chunk.steps, 1.0) / milliseconds;
  steps_per_ms_ = std::min({measured, kMostSpeedUp * steps_per_ms_, nominal_steps_per_ms_});
  trusted_steps_ = std::max(trusted_steps_, kMostGrowth * chunk.steps);
}

}  // namespace voxseg
