// The Metropolis and MMD sweep on the CPU. Layout: core/ops/sweep/rows.hpp.
//
// Few voxels move, so the vector loops only sift: they draw the proposals, and find a cheap upper
// bound on the slack. In a clean scan that leaves a handful that any neighbours could move. Where
// it leaves more, they also count the neighbours in bytes, and weigh them in 16 bits. The voxels
// that pass are then decided one by one, exactly and in their order.
#include "core/ops/sweep/lone_votes.hpp"
#include "core/ops/sweep/rows.hpp"

namespace voxseg::cpu {
namespace {

/// Never less than `slack`. A float's bits, read as an integer, lie up to 0.09 below its logarithm.
float most_slack(const SweepRule& rule, std::uint32_t spread, float gain) {
  constexpr float kRounding = 1e-3F;
  const auto bits = static_cast<float>(static_cast<std::int32_t>(bits_of(draw(rule, spread))));
  return fmaf(-rule.temperature, fmaf(bits, 0x1p-23F, -127 - 24 - kRounding), gain);
}

/// GCC would turn a chain of conditionals into a tree of them, with twice the operations.
float select(bool condition, float if_true, float if_false) {
  const std::uint32_t mask = 0 - static_cast<std::uint32_t>(condition);
  return float_of((bits_of(if_true) & mask) | (bits_of(if_false) & ~mask));
}

class ProposingSweeper {
 public:
  explicit ProposingSweeper(const RowSweep& sweep)
      : block_(sweep.voxels),
        rows_(sweep.rule.weights),
        lone_(sweep.voxels.labels.data(), sweep.voxels.extent, sweep.rule.weights),
        voxels_(sweep.voxels),
        terms_(sweep.terms),
        rule_(sweep.rule),
        set_(sweep.set) {}

  void sweep_block(Place place, RowBlock& row) {
    block_.load_samples(voxels_, place.voxels(voxels_.extent));
    const UsedLanes lanes = block_.lanes;
    const SweepRule rule = rule_;
    Offers offers;
    draw_offers(place, row.before, offers);
    find_gains(offers);

    const float least_resistance = resistance(rule, -lone_.total_weight());
    Lanes<std::uint8_t> may_move;
    for (const std::size_t i : lanes) {
      offers.most_slack[i] = most_slack(rule, offers.spread[i], offers.gains[i]);
      may_move[i] = static_cast<std::uint8_t>((least_resistance < offers.most_slack[i]) &
                                              (row.before[i] != kOutside));
    }
    // Beyond this, vectors weigh the whole block sooner.
    constexpr std::size_t kVoxelsForEachLone = 16;
    if (count_flagged(lanes, may_move) > lanes.size() / kVoxelsForEachLone)
      return sift_by_neighbours(place, offers, row);
    std::array<LaneList, 2> by_parity;
    for_flagged(lanes, may_move, [&](std::size_t i) { by_parity[i % 2].add(i); });
    for (const LaneList& list : by_parity) {
      for (const std::size_t i : list)
        decide(offers, i, lone_.weigh(place, i, row.before[i], offers.labels[i]), row);
    }
  }

 private:
  struct Offers {
    Lanes<std::uint32_t> spread;
    Lanes<Label> labels;
    /// The current and the proposed label, in lanes as wide as a float's.
    Lanes<std::uint32_t> from;
    Lanes<std::uint32_t> to;
    /// The fall in the data term. Nothing uses that of a voxel that is outside.
    Lanes<float> gains;
    Lanes<float> most_slack;
  };

  static std::int8_t vote(const Offers& offers, const RowBlock& row, std::size_t i,
                          Label neighbour) {
    return static_cast<std::int8_t>((neighbour == row.before[i]) - (neighbour == offers.labels[i]));
  }

  [[nodiscard]] std::int16_t cut_change_of(const Offers& offers, std::size_t i, int from_other_rows,
                                           const RowBlock& row) const {
    const auto votes = static_cast<std::int8_t>(vote(offers, row, i, row.now[i]) +
                                                vote(offers, row, i, row.now[i + 2]));
    return static_cast<std::int16_t>(from_other_rows + rule_.weights.x * votes);
  }

  void decide(const Offers& offers, std::size_t i, int from_other_rows, RowBlock& row) const {
    const std::int32_t cut_change = cut_change_of(offers, i, from_other_rows, row);
    row.move(i, offers.labels[i], cut_change,
             accepts(rule_, cut_change, slack(rule_, offers.spread[i], offers.gains[i])));
  }

  void sift_by_neighbours(Place place, const Offers& offers, RowBlock& row) {
    const UsedLanes lanes = block_.lanes;
    rows_.load(voxels_.labels.data(), voxels_.extent, place);
    Lanes<std::int16_t> from_other_rows;
    rows_.weigh<std::int8_t>(
        lanes, [&](std::size_t i, Label neighbour) { return vote(offers, row, i, neighbour); },
        from_other_rows);
    Lanes<std::uint8_t> may_move;
    for (const std::size_t i : lanes) {
      const bool is_near =
          accepts(rule_, cut_change_of(offers, i, from_other_rows[i], row), offers.most_slack[i]);
      may_move[i] = static_cast<std::uint8_t>(is_near & (row.before[i] != kOutside));
    }
    std::array<LaneList, 2> by_parity;
    for_flagged(lanes, may_move, [&](std::size_t i) { by_parity[i % 2].add(i); });
    for (const std::size_t i : by_parity[0]) decide(offers, i, from_other_rows[i], row);
    // The odd voxels were sifted against their neighbours' old labels.
    for (const std::size_t moved : row.moved) {
      for (const std::size_t i : {moved + 1, moved == 0 ? 1 : moved - 1}) {
        by_parity[1].add_if(i, (may_move[i] == 0) & (row.before[i] != kOutside));
        may_move[i] = 1;
      }
    }
    for (const std::size_t i : by_parity[1]) decide(offers, i, from_other_rows[i], row);
  }

  void draw_offers(Place place, const Lanes<Label>& current, Offers& offers) const {
    const std::uint32_t classes = terms_.classes;
    random_words(rule_, place.first_quad(), block_.lanes, set_, offers.spread);
    for (const std::size_t i : block_.lanes) {
      offers.spread[i] = spread_word(offers.spread[i], classes);
      offers.from[i] = current[i];
      offers.to[i] = propose(offers.spread[i], offers.from[i], classes);
      offers.labels[i] = static_cast<Label>(offers.to[i]);
    }
  }

  void find_gains(Offers& offers) const {
    if (!voxels_.priors.empty()) return gains_class_by_class(offers);
    if (terms_.channels == 1 && terms_.classes <= kFewClasses)
      return gains_in_registers<kFewClasses>(offers);
    if (terms_.classes <= 2 * kFewClasses) return gains_class_by_class(offers);
    for (const std::size_t i : block_.lanes) {
      const auto gain_at = [&](const auto& x) {
        return cost(terms_, std::max(offers.from[i], 1U) - 1, x) -
               cost(terms_, offers.to[i] - 1, x);
      };
      offers.gains[i] = terms_.channels == 1 ? gain_at(Point<1>{{block_.samples[0][i]}})
                                             : gain_at(block_.point(i));
    }
  }

  /// For one channel, and at most `kClasses`.
  template <std::uint32_t kClasses>
  void gains_in_registers(Offers& offers) const {
    if constexpr (kClasses > 2) {
      if (terms_.classes < kClasses) return gains_in_registers<kClasses - 1>(offers);
    }
    std::array<ClassTerm, kClasses> terms;
    for (std::uint32_t k = 0; k < kClasses; ++k) terms[k] = terms_.single(k);
    const Lanes<float>& samples = block_.samples[0];
    for (const std::size_t i : block_.lanes) {
      float before = cost(terms[0], samples[i]);
      float after = before;
      VOXSEG_UNROLL
      for (std::uint32_t k = 1; k < kClasses; ++k) {
        const float own = cost(terms[k], samples[i]);
        before = select(offers.from[i] == k + 1, own, before);
        after = select(offers.to[i] == k + 1, own, after);
      }
      offers.gains[i] = before - after;
    }
  }

  void gains_class_by_class(Offers& offers) const {
    Lanes<float> before;
    Lanes<float> after;
    block_.costs(terms_, 0, before);
    for (const std::size_t i : block_.lanes) after[i] = before[i];
    for (std::uint32_t label = 2; label <= terms_.classes; ++label) {
      Lanes<float> costs;
      block_.costs(terms_, label - 1, costs);
      for (const std::size_t i : block_.lanes) {
        const float value = costs[i];
        const float old_before = before[i];
        const float old_after = after[i];
        before[i] = offers.from[i] == label ? value : old_before;
        after[i] = offers.to[i] == label ? value : old_after;
      }
    }
    for (const std::size_t i : block_.lanes) offers.gains[i] = before[i] - after[i];
  }

  Block block_;
  OtherRows rows_;
  LoneVotes lone_;
  const Voxels& voxels_;
  TermTable terms_;
  SweepRule rule_;
  InstructionSet set_;
};

}  // namespace

SweepResult proposing_sweep(const RowSweep& sweep) {
  return sweep_with<ProposingSweeper>(sweep);
}

}  // namespace voxseg::cpu
