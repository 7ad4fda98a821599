// The Metropolis and MMD sweep on the CPU. Layout: core/cpu/rows.hpp.
#include "core/cpu/passes.hpp"
#include "core/cpu/rows.hpp"

namespace voxseg::cpu {
namespace {

class ProposingSweeper {
 public:
  ProposingSweeper(const Voxels& voxels, const TermTable& terms, const SweepRule& rule)
      : block_(voxels), voxels_(voxels), terms_(terms), rule_(rule) {}

  SweepResult sweep_block(Place place) {
    const Range range = place.voxels(voxels_.extent);
    if (!block_.load(voxels_, range)) return {};
    draw_proposals(place);
    weigh_other_rows(place);
    Strip own;
    load_strip(voxels_.labels.data(), voxels_.extent, place, own);
    SweepResult result = decide(0, own);
    result += decide(1, own);
    std::copy_n(&own[1], range.size(), &voxels_.labels[range.begin]);
    return result;
  }

 private:
  void draw_proposals(Place place) {
    const SweepRule rule = rule_;
    const std::uint32_t classes = terms_.classes;
    Lanes<std::uint32_t> spread = random_words(rule, place);
    Lanes<std::uint32_t> current;
    Lanes<std::uint32_t> proposed;
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      spread[i] = spread_word(spread[i], classes);
      current[i] = block_.labels[i];
      proposed[i] = propose(spread[i], current[i], classes);
      proposed_[i] = static_cast<Label>(proposed[i]);
    }
    const Lanes<float> gains = gains_of(current, proposed);
    for (std::size_t i = 0; i < kBlockVoxels; ++i) slack_[i] = slack(rule, spread[i], gains[i]);
  }

  /// The fall in each voxel's data term. Nothing uses that of a voxel that is outside.
  [[nodiscard]] Lanes<float> gains_of(const Lanes<std::uint32_t>& current,
                                      const Lanes<std::uint32_t>& proposed) const {
    Lanes<float> before{};
    if (terms_.classes > 2 * kFewClasses && voxels_.priors.codes.empty()) {
      for (std::size_t i = 0; i < kBlockVoxels; ++i) {
        const auto gain_at = [&](const auto& x) {
          return cost(terms_, std::max(current[i], 1U) - 1, x) - cost(terms_, proposed[i] - 1, x);
        };
        before[i] = terms_.channels == 1 ? gain_at(Point<1>{{block_.samples[0][i]}})
                                         : gain_at(block_.point(i));
      }
      return before;
    }
    Lanes<float> after{};
    Lanes<float> costs;
    for (std::uint32_t label = 1; label <= terms_.classes; ++label) {
      block_.costs(terms_, label - 1, costs);
      for (std::size_t i = 0; i < kBlockVoxels; ++i) {
        const float value = costs[i];
        const float old_before = before[i];
        const float old_after = after[i];
        before[i] = current[i] == label ? value : old_before;
        after[i] = proposed[i] == label ? value : old_after;
      }
    }
    for (std::size_t i = 0; i < kBlockVoxels; ++i) before[i] -= after[i];
    return before;
  }

  /// +1 if the neighbour has voxel i's label, -1 if it has the proposed one.
  [[nodiscard]] std::int8_t vote(std::size_t i, Label neighbour) const {
    return static_cast<std::int8_t>((neighbour == block_.labels[i]) - (neighbour == proposed_[i]));
  }

  void weigh_other_rows(Place place) {
    OtherRows rows;
    load_other_rows(voxels_.labels.data(), voxels_.extent, place, rule_.weights, rows);
    loyalty_.fill(0);
    for (const RowPair& pair : rows) {
      if (!pair.counts()) continue;
      for (std::size_t i = 0; i < kBlockVoxels; ++i) {
        const auto votes = pair.weigh<std::int8_t>(i, [&](Label label) { return vote(i, label); });
        loyalty_[i] = static_cast<std::int16_t>(loyalty_[i] + votes);
      }
    }
  }

  SweepResult decide(std::uint8_t parity, Strip& own) const {
    const SweepRule rule = rule_;
    Lanes<Label> moves;
    std::int32_t discord = 0;
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      const auto votes = static_cast<std::int8_t>(vote(i, own[i]) + vote(i, own[i + 2]));
      const auto loyalty = static_cast<std::int16_t>(loyalty_[i] + rule.weights.x * votes);
      const auto due =
          static_cast<Label>((static_cast<Label>(i) ^ parity ^ 1) & (block_.labels[i] != kOutside));
      moves[i] = due & static_cast<Label>(accepts(rule, loyalty, slack_[i]));
      discord += static_cast<std::int16_t>(loyalty * moves[i]);
    }
    std::uint8_t changed = 0;
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      const Label current = own[i + 1];
      const Label proposed = proposed_[i];
      own[i + 1] = moves[i] != 0 ? proposed : current;
      changed = static_cast<std::uint8_t>(changed + moves[i]);
    }
    return {changed, discord};
  }

  Block block_;
  Lanes<Label> proposed_{};
  Lanes<float> slack_{};
  Lanes<std::int16_t> loyalty_{};
  const Voxels& voxels_;
  TermTable terms_;
  SweepRule rule_;
};

}  // namespace

SweepResult proposing_sweep(const Voxels& voxels, const TermTable& terms, const SweepRule& rule,
                            InstructionSet set) {
  return sweep_with<ProposingSweeper>(voxels, terms, rule, set);
}

}  // namespace voxseg::cpu
