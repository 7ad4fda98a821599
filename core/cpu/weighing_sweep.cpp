// The Gibbs, ICM and mean-field sweep on the CPU. Layout: core/cpu/rows.hpp.
#include "core/cpu/passes.hpp"
#include "core/cpu/rows.hpp"

namespace voxseg::cpu {
namespace {

class WeighingSweeper {
 public:
  WeighingSweeper(const Voxels& voxels, const TermTable& terms, const SweepRule& rule)
      : block_(voxels), classes_(terms.classes), voxels_(voxels), terms_(terms), rule_(rule) {}

  SweepResult sweep_block(Place place) {
    const Range range = place.voxels(voxels_.extent);
    if (!block_.load(voxels_, range)) return {};
    load_other_rows(voxels_.labels.data(), voxels_.extent, place, rule_.weights, rows_);
    load_strip(voxels_.labels.data(), voxels_.extent, place, own_);
    for (std::uint32_t k = 0; k < terms_.classes; ++k) prepare_class(k, place);
    if (rule_.optimizer == Optimizer::gibbs) words_ = random_words(rule_, place);

    SweepResult result = decide(0);
    result += decide(1);
    std::copy_n(&own_[1], range.size(), &voxels_.labels[range.begin]);
    for (std::uint32_t k = 0; is_soft() && k < terms_.classes; ++k) {
      std::copy_n(&classes_[k].beliefs[1], range.size(), beliefs_of(k) + range.begin);
    }
    return result;
  }

 private:
  /// What a block knows of one class.
  struct Class {
    Lanes<float> costs;
    /// From the other rows.
    Lanes<std::int32_t> support;
    /// First the energies, then the odds.
    Lanes<float> scores;
    Strip beliefs;
  };

  [[nodiscard]] bool is_soft() const { return rule_.optimizer == Optimizer::mean_field; }
  [[nodiscard]] Belief* beliefs_of(std::uint32_t k) const {
    return &voxels_.beliefs[k * voxels_.labels.size()];
  }

  template <class Sum, class Value>
  static void weigh(const OtherRows& rows, const Value& value, Lanes<std::int32_t>& into) {
    Lanes<std::int32_t> support{};
    for (const RowPair& pair : rows) {
      if (!pair.counts()) continue;
      for (std::size_t i = 0; i < kBlockVoxels; ++i) support[i] += pair.weigh<Sum>(i, value);
    }
    into = support;
  }

  void prepare_class(std::uint32_t k, Place place) {
    Class& own = classes_[k];
    block_.costs(terms_, k, own.costs);
    if (is_soft()) {
      OtherRows rows;
      load_other_rows(beliefs_of(k), voxels_.extent, place, rule_.weights, rows);
      load_strip(beliefs_of(k), voxels_.extent, place, own.beliefs);
      weigh<std::int16_t>(
          rows, [](Belief belief) { return belief; }, own.support);
    } else {
      const auto label = static_cast<Label>(k + 1);
      weigh<std::int8_t>(
          rows_, [label](Label other) { return static_cast<std::int8_t>(other == label); },
          own.support);
    }
  }

  Least find_energies() {
    const SweepRule rule = rule_;
    Least least;
    for (std::uint32_t k = 0; k < terms_.classes; ++k) {
      Class& own = classes_[k];
      Strip in_row = own.beliefs;
      if (!is_soft()) {
        const auto label = static_cast<Label>(k + 1);
        for (std::size_t i = 0; i < in_row.size(); ++i) in_row[i] = own_[i] == label ? 1 : 0;
      }
      for (std::size_t i = 0; i < kBlockVoxels; ++i) {
        own.scores[i] = local_energy(rule, own.costs[i],
                                     own.support[i] + rule.weights.x * (in_row[i] + in_row[i + 2]));
      }
      least.offer(k + 1, own.scores);
    }
    return least;
  }

  /// Returns their sums.
  Lanes<float> find_odds(const Lanes<float>& least) {
    const SweepRule rule = rule_;
    Lanes<float> total{};
    for (Class& own : classes_) {
      for (std::size_t i = 0; i < kBlockVoxels; ++i) {
        own.scores[i] = odds(rule, own.scores[i], least[i]);
        total[i] += own.scores[i];
      }
    }
    return total;
  }

  [[nodiscard]] Lanes<std::uint32_t> sample_labels(const Lanes<float>& total) const {
    const SweepRule rule = rule_;
    Lanes<float> threshold;
    for (std::size_t i = 0; i < kBlockVoxels; ++i)
      threshold[i] = gibbs_threshold(rule, words_[i], total[i]);
    Lanes<float> running{};
    Lanes<std::uint32_t> labels;
    labels.fill(1);
    for (std::uint32_t k = 0; k + 1 < terms_.classes; ++k) {
      for (std::size_t i = 0; i < kBlockVoxels; ++i) {
        running[i] += classes_[k].scores[i];
        labels[i] += running[i] <= threshold[i] ? 1 : 0;
      }
    }
    return labels;
  }

  void update_beliefs(const Lanes<float>& total, const Lanes<Label>& due) {
    for (Class& own : classes_) {
      Lanes<Belief> fresh;
      for (std::size_t i = 0; i < kBlockVoxels; ++i) fresh[i] = belief_of(own.scores[i], total[i]);
      for (std::size_t i = 0; i < kBlockVoxels; ++i) {
        const Belief old = own.beliefs[i + 1];
        const Belief candidate = fresh[i];
        own.beliefs[i + 1] = due[i] != 0 ? candidate : old;
      }
    }
  }

  [[nodiscard]] std::int32_t loyalty_of(std::size_t i, Label proposed) const {
    const auto vote = [&](Label other) { return (other == own_[i + 1]) - (other == proposed); };
    std::int32_t loyalty = rule_.weights.x * (vote(own_[i]) + vote(own_[i + 2]));
    for (const RowPair& pair : rows_) loyalty += pair.counts() ? pair.weigh<int>(i, vote) : 0;
    return loyalty;
  }

  SweepResult decide(std::uint8_t parity) {
    Lanes<Label> due;
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      due[i] =
          static_cast<Label>((static_cast<Label>(i) ^ parity ^ 1) & (block_.labels[i] != kOutside));
    }
    Least best = find_energies();
    if (rule_.optimizer == Optimizer::gibbs) best.labels = sample_labels(find_odds(best.values));
    if (is_soft()) update_beliefs(find_odds(best.values), due);
    SweepResult result;
    for (std::size_t i = parity; i < kBlockVoxels; i += 2) {
      const auto label = static_cast<Label>(best.labels[i]);
      if (label == own_[i + 1] || due[i] == 0) continue;
      result += {1, loyalty_of(i, label)};
      own_[i + 1] = label;
    }
    return result;
  }

  Block block_;
  Lanes<std::uint32_t> words_{};
  std::vector<Class> classes_;
  const Voxels& voxels_;
  TermTable terms_;
  SweepRule rule_;
  OtherRows rows_{};
  Strip own_{};
};

}  // namespace

SweepResult weighing_sweep(const Voxels& voxels, const TermTable& terms, const SweepRule& rule,
                           InstructionSet set) {
  return sweep_with<WeighingSweeper>(voxels, terms, rule, set);
}

}  // namespace voxseg::cpu
