#include "core/ops/passes/passes.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/passes/raw_moments.hpp"

namespace voxseg {

Footprint VoxelPasses::footprint(std::vector<Operand> more, std::size_t reach,
                                 std::size_t counters) const {
  more.insert(more.end(), {reads(scan_.samples), reads(priors_.codes)});
  Footprint footprint = scan_.footprint(std::move(more), reach, counters);
  // A GPU's general kernels keep the costs of a batch of voxels, and each batch takes launches.
  constexpr std::size_t kStep = 1 << 16;
  footprint.scratch_bytes =
      std::min(scan_.queue->allowed_bytes() / 8 / kStep * kStep, kMostScoreBytes);
  return footprint;
}

Costs VoxelPasses::costs(const Slab& slab, const TermTable& terms) const {
  return {scan_.clamped(slab, windows_), terms, slab[priors_.codes], priors_.unit};
}

LabelHistogram* VoxelPasses::histogram(std::uint32_t classes) {
  if (histogram_ && histogram_->classes() != classes) histogram_.reset();
  return histogram_ ? &*histogram_ : nullptr;
}

Moments VoxelPasses::run(PassKind kind, const TermTable& terms) {
  Moments moments(terms);
  const bool assigns = kind == PassKind::assign;
  if (assigns || histogram(terms.classes) == nullptr) histogram_.reset();
  const auto raw = raw_sums_for(kind, terms, windows_.data());
  const std::vector<std::int64_t> counts = scan_.queue->run(
      assigns ? footprint({updates(scan_.labels)})
              : footprint({}, 0, kFirstSumCounter + (raw ? raw->counters() : moments.sums.size())),
      [&](const Slab& slab) {
        apply(Pass{costs(slab, terms), kind, slab[scan_.labels], &histogram_}, slab);
      });
  if (assigns) return moments;
  moments.cost = counts[kTotalCounter];
  const auto sums = std::span(counts).subspan(kFirstSumCounter);
  moments.sums = raw ? central_sums(*raw, terms, sums) : std::vector(sums.begin(), sums.end());
  return moments;
}

Moments VoxelPasses::nearest_moments(const TermTable& terms) {
  return run(PassKind::nearest_moments, terms);
}

Moments VoxelPasses::mixture_moments(const TermTable& terms) {
  return run(PassKind::mixture_moments, terms);
}

Moments VoxelPasses::label_moments(const TermTable& terms) {
  return run(PassKind::label_moments, terms);
}

void VoxelPasses::assign(const TermTable& terms) {
  run(PassKind::assign, terms);
}

}  // namespace voxseg
