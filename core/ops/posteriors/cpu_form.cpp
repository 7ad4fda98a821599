// `Posteriors::conclude` for a block of a row at a time.
#include "core/ops/passes/block.hpp"
#include "core/ops/posteriors/arithmetic.hpp"
#include "core/ops/sweep/label_supports.hpp"

namespace voxseg::cpu {
namespace {

class PosteriorBlocks {
 public:
  PosteriorBlocks(const Posteriors& op, const Voxels& voxels)
      : op_(op),
        voxels_(voxels),
        block_(voxels),
        supports_(op.rule.weights),
        scores_(op.terms.classes) {}

  void find(Place place) {
    const Range range = place.voxels(voxels_.extent);
    const bool has_inside = block_.load_labels(voxels_, range);
    Lanes<float> totals{};
    Lanes<float> entropies{};
    if (has_inside) find_odds(place, totals);
    const Label* __restrict finals = op_.final_labels + range.begin;
    // All ones where the optimiser's label stands.
    Lanes<std::uint32_t> counts;
    for (std::size_t i = 0; i < range.size(); ++i)
      counts[i] = (finals[i] != kOutside) & (finals[i] == block_.labels[i]) ? ~0U : 0;
    for (std::uint32_t k = 0; k < op_.terms.classes; ++k) {
      Lanes<float>& own = scores_[k];
      for (const std::size_t i : UsedLanes(has_inside ? range.size() : 0))
        entropies[i] = Posteriors::with_entropy(entropies[i], own[i] /= totals[i]);
      if (op_.posteriors == nullptr || op_.places[k] == kNoPlace) continue;
      float* __restrict into = op_.posteriors + op_.places[k] * voxels_.labels.size() + range.begin;
      for (std::size_t i = 0; i < range.size(); ++i) {
        const std::uint32_t certainty = finals[i] == k + 1 ? bits_of(1.0F) : 0;
        into[i] = float_of((bits_of(own[i]) & counts[i]) | (certainty & ~counts[i]));
      }
    }
    for (const std::size_t i : block_.lanes) entropies[i] = op_.uncertainty_of(entropies[i]);
    float* __restrict uncertainty = op_.uncertainty + range.begin;
    for (std::size_t i = 0; i < range.size(); ++i)
      uncertainty[i] = float_of(bits_of(entropies[i]) & counts[i]);
  }

 private:
  void find_odds(Place place, Lanes<float>& totals) {
    const UsedLanes lanes = block_.lanes;
    block_.load_samples(voxels_, place.voxels(voxels_.extent));
    supports_.load(voxels_.labels.data(), voxels_.extent, place);
    Lanes<float> least;
    least.fill(kInfinity);
    for (std::uint32_t k = 0; k < op_.terms.classes; ++k) {
      Lanes<std::int16_t> support;
      supports_.find(lanes, static_cast<Label>(k + 1), support);
      Lanes<float> costs;
      block_.costs(op_.terms, k, costs);
      for (const std::size_t i : lanes) {
        costs[i] = op_.energy(costs[i], support[i]);
        least[i] = at_most(costs[i], least[i]);
      }
      scores_[k] = costs;
    }
    for (Lanes<float>& own : scores_) {
      for (const std::size_t i : lanes) totals[i] += own[i] = op_.odds_or_none(own[i], least[i]);
    }
  }

  const Posteriors op_;
  const Voxels& voxels_;
  Block block_;
  LabelSupports supports_;
  /// For each class: its energies, then its odds, then its probabilities.
  std::vector<Lanes<float>> scores_;
};

}  // namespace
}  // namespace voxseg::cpu

void voxseg::on_cpu(const Posteriors& op, const Slab& slab) {
  const cpu::Voxels voxels(op, slab.extent, const_cast<Label*>(slab.patch.labels));
  cpu::find_in_blocks(slab, [&] { return cpu::PosteriorBlocks(op, voxels); });
}
