// The Gibbs, ICM and mean-field sweep on the CPU. Layout: core/ops/sweep/rows.hpp.
#include "core/ops/sweep/rows.hpp"

namespace voxseg::cpu {
namespace {

constexpr auto kIsEven = [] {
  std::array<std::uint8_t, kBlockVoxels + 1> flags{};
  for (std::size_t i = 0; i < flags.size(); i += 2) flags[i] = 1;
  return flags;
}();

class WeighingSweeper {
 public:
  explicit WeighingSweeper(const RowSweep& sweep)
      : block_(sweep.voxels),
        classes_(sweep.terms.classes),
        voxels_(sweep.voxels),
        beliefs_(sweep.beliefs),
        terms_(sweep.terms),
        rule_(sweep.rule),
        set_(sweep.set),
        rows_(sweep.rule.weights),
        belief_rows_(sweep.rule.weights) {}

  void sweep_block(Place place, RowBlock& row) {
    const Range range = place.voxels(voxels_.extent);
    rows_.load(voxels_.labels.data(), voxels_.extent, place);
    block_.load_samples(voxels_, range);
    for (std::uint32_t k = 0; k < terms_.classes; ++k) prepare_class(k, place);
    if (rule_.optimizer == Optimizer::gibbs)
      random_words(rule_, place.first_quad(), block_.lanes, set_, words_);

    for (std::uint8_t parity = 0; parity < 2; ++parity) decide(parity, row);
    for (std::uint32_t k = 0; is_soft() && k < terms_.classes; ++k)
      copy_bytes(&classes_[k].beliefs[1], range.size(), beliefs_of(k) + range.begin);
  }

 private:
  /// What a block knows of one class.
  struct Class {
    Lanes<float> costs;
    /// From the other rows.
    Lanes<std::int32_t> support;
    /// First the energies, then the odds.
    Lanes<float> scores;
    PaddedRow beliefs;
  };

  [[nodiscard]] bool is_soft() const { return rule_.optimizer == Optimizer::mean_field; }
  [[nodiscard]] Belief* beliefs_of(std::uint32_t k) const {
    return beliefs_ + k * voxels_.labels.size();
  }

  void prepare_class(std::uint32_t k, Place place) {
    const UsedLanes lanes = block_.lanes;
    Class& own = classes_[k];
    block_.costs(terms_, k, own.costs);
    if (is_soft()) {
      belief_rows_.load(beliefs_of(k), voxels_.extent, place);
      load_row(beliefs_of(k), voxels_.extent, place, own.beliefs);
      Lanes<std::int32_t> support;
      belief_rows_.weigh<std::int16_t>(
          lanes, [](std::size_t, Belief belief) { return belief; }, support);
      for (const std::size_t i : lanes) own.support[i] = support[i];
    } else {
      const auto label = static_cast<Label>(k + 1);
      Lanes<std::int16_t> support;
      rows_.weigh<std::int8_t>(
          lanes, [label](std::size_t, Label other) { return -(other == label); }, support);
      for (const std::size_t i : lanes) own.support[i] = -support[i];
    }
  }

  void find_energies(const PaddedRow& labels, Least& least) {
    const SweepRule rule = rule_;
    for (std::uint32_t k = 0; k < terms_.classes; ++k) {
      Class& own = classes_[k];
      Lanes<std::uint16_t> in_row;
      if (is_soft()) {
        for (const std::size_t i : block_.lanes)
          in_row[i] = static_cast<std::uint16_t>(own.beliefs[i] + own.beliefs[i + 2]);
      } else {
        const auto label = static_cast<Label>(k + 1);
        for (const std::size_t i : block_.lanes)
          in_row[i] = static_cast<std::uint8_t>((labels[i] == label) + (labels[i + 2] == label));
      }
      for (const std::size_t i : block_.lanes) {
        own.scores[i] =
            local_energy(rule, own.costs[i], own.support[i] + rule.weights.x * in_row[i]);
      }
      least.offer(k + 1, own.scores);
    }
  }

  /// Returns their sums.
  Lanes<float> find_odds(const Lanes<float>& least) {
    const SweepRule rule = rule_;
    Lanes<float> total{};
    for (Class& own : classes_) {
      for (const std::size_t i : block_.lanes) {
        own.scores[i] = odds(rule, own.scores[i], least[i]);
        total[i] += own.scores[i];
      }
    }
    return total;
  }

  [[nodiscard]] Lanes<std::uint32_t> sample_labels(const Lanes<float>& total) const {
    const SweepRule rule = rule_;
    Lanes<float> threshold;
    for (const std::size_t i : block_.lanes)
      threshold[i] = gibbs_threshold(rule, words_[i], total[i]);
    Lanes<float> running{};
    Lanes<std::uint32_t> labels;
    labels.fill(1);
    for (std::uint32_t k = 0; k + 1 < terms_.classes; ++k) {
      for (const std::size_t i : block_.lanes) {
        running[i] += classes_[k].scores[i];
        labels[i] += running[i] <= threshold[i] ? 1 : 0;
      }
    }
    return labels;
  }

  void update_beliefs(const Lanes<float>& total, const Lanes<Label>& due) {
    for (Class& own : classes_) {
      Lanes<Belief> fresh;
      for (const std::size_t i : block_.lanes) fresh[i] = belief_of(own.scores[i], total[i]);
      for (const std::size_t i : block_.lanes) {
        const Belief old = own.beliefs[i + 1];
        const Belief candidate = fresh[i];
        own.beliefs[i + 1] = due[i] != 0 ? candidate : old;
      }
    }
  }

  [[nodiscard]] std::int32_t cut_change_of(const PaddedRow& own, std::size_t i,
                                           Label proposed) const {
    const auto vote = [&](std::size_t, Label other) {
      return (other == own[i + 1]) - (other == proposed);
    };
    return rule_.weights.x * (vote(i, own[i]) + vote(i, own[i + 2])) + rows_.weigh(i, vote);
  }

  void decide(std::uint8_t parity, RowBlock& row) {
    const UsedLanes lanes = block_.lanes;
    Lanes<std::uint8_t> due;
    for (const std::size_t i : lanes)
      due[i] = static_cast<std::uint8_t>(kIsEven[i + parity] & (row.before[i] != kOutside));
    Least best(lanes);
    find_energies(row.now, best);
    if (rule_.optimizer == Optimizer::gibbs) best.labels = sample_labels(find_odds(best.values));
    if (is_soft()) update_beliefs(find_odds(best.values), due);
    Lanes<std::uint8_t> moves;
    for (const std::size_t i : lanes)
      moves[i] = due[i] & (static_cast<Label>(best.labels[i]) != row.before[i] ? 1 : 0);
    for_flagged(lanes, moves, [&](std::size_t i) {
      const auto label = static_cast<Label>(best.labels[i]);
      row.move(i, label, cut_change_of(row.now, i, label));
    });
  }

  Block block_;
  Lanes<std::uint32_t> words_{};
  std::vector<Class> classes_;
  const Voxels& voxels_;
  Belief* beliefs_;
  TermTable terms_;
  SweepRule rule_;
  InstructionSet set_;
  OtherRows rows_;
  OtherRows belief_rows_;
};

}  // namespace

SweepResult weighing_sweep(const RowSweep& sweep) {
  return sweep_with<WeighingSweeper>(sweep);
}

}  // namespace voxseg::cpu
