// The Metropolis sweep on the CPU.
//
// Rows of one (y, z) parity are independent, and go to the threads. A voxel's proposal and its 24
// neighbours in other rows are known before its row is touched, so these are worked out for a whole
// block at once; only the two neighbours in the row wait for the even x to be decided.
#include <numeric>

#include "core/cpu/block.hpp"
#include "core/cpu/passes.hpp"
#include "core/schedule/row_colour.hpp"

namespace voxseg::cpu {
namespace {

/// A block's labels with one more on either side: voxel i is at i + 1.
using Strip = std::array<Label, kBlockVoxels + 2>;

struct Row {
  std::size_t y;
  std::size_t z;
};

class BlockSweeper {
 public:
  BlockSweeper(const Voxels& voxels, ClassTerms terms, const SweepRule& rule)
      : voxels_(voxels), terms_(terms), rule_(rule) {}

  std::uint64_t sweep_row(Row row) {
    // Right to left: a block's last voxel is odd and must see the next block's first one updated,
    // while that one is even and must see it unchanged.
    const std::size_t width = voxels_.extent.x;
    std::uint64_t changed = 0;
    for (std::size_t block = divide_up(width, kBlockVoxels); block-- > 0;) {
      const std::size_t begin = block * kBlockVoxels;
      changed += sweep_block(row, {begin, std::min(width, begin + kBlockVoxels)});
    }
    return changed;
  }

 private:
  std::uint32_t sweep_block(Row row, Range columns) {
    const std::size_t start = start_of(row) + columns.begin;
    if (!block_.load(voxels_, {start, start + columns.size()})) return 0;
    draw_proposals(row, columns);
    weigh_other_rows(row, columns);
    Strip own;
    load_strip(row, columns, own);
    decide(0, own);
    decide(1, own);
    std::copy_n(&own[1], columns.size(), &voxels_.labels[start]);
    std::uint16_t changed = 0;
    for (std::size_t i = 0; i < kBlockVoxels; ++i) changed += own[i + 1] != block_.labels[i];
    return changed;
  }

  [[nodiscard]] std::size_t start_of(Row row) const {
    return (row.z * voxels_.extent.y + row.y) * voxels_.extent.x;
  }

  /// Whatever lies beyond the volume is outside. An index of -1 has wrapped round, so is beyond.
  void load_strip(Row row, Range columns, Strip& strip) const {
    const Extent extent = voxels_.extent;
    if (row.y >= extent.y || row.z >= extent.z) return strip.fill(kOutside);
    const Label* labels = &voxels_.labels[start_of(row)];
    if (columns.size() == kBlockVoxels) {
      std::copy_n(labels + columns.begin, kBlockVoxels, &strip[1]);
    } else {
      strip.fill(kOutside);
      std::copy_n(labels + columns.begin, columns.size(), &strip[1]);
    }
    strip.front() = columns.begin > 0 ? labels[columns.begin - 1] : kOutside;
    strip.back() = columns.end < extent.x ? labels[columns.end] : kOutside;
  }

  void draw_proposals(Row row, Range columns) {
    const SweepRule rule = rule_;
    const auto classes = static_cast<std::uint32_t>(terms_.size());
    const auto first_quad = static_cast<std::uint32_t>(columns.begin / 4);
    Lanes<std::uint32_t> spread;
    for (std::uint32_t quad = 0; quad < kBlockVoxels / 4; ++quad) {
      const Words4 words = site_words(rule, first_quad + quad, static_cast<std::uint32_t>(row.y),
                                      static_cast<std::uint32_t>(row.z));
      const std::size_t i = std::size_t{4} * quad;
      spread[i] = spread_word(words.a, classes);
      spread[i + 1] = spread_word(words.b, classes);
      spread[i + 2] = spread_word(words.c, classes);
      spread[i + 3] = spread_word(words.d, classes);
    }
    Lanes<std::uint32_t> current;
    Lanes<std::uint32_t> proposed;
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      current[i] = block_.labels[i];
      proposed[i] = propose(spread[i], current[i], classes);
      proposed_[i] = static_cast<Label>(proposed[i]);
    }
    const Lanes<float> current_costs = costs_under(current);
    const Lanes<float> proposed_costs = costs_under(proposed);
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      slack_[i] = slack(rule, spread[i], current_costs[i], proposed_costs[i]);
    }
  }

  /// A voxel that is outside gets the first class's cost, which nothing uses.
  [[nodiscard]] Lanes<float> costs_under(const Lanes<std::uint32_t>& labels) const {
    Lanes<float> costs;
    if (terms_.size() > kFewClasses) {
      for (std::size_t i = 0; i < kBlockVoxels; ++i) {
        costs[i] = cost(terms_[std::max(labels[i], 1U) - 1], block_.samples[i]);
      }
      return costs;
    }
    for (std::size_t i = 0; i < kBlockVoxels; ++i) costs[i] = cost(terms_[0], block_.samples[i]);
    for (std::uint32_t label = 2; label <= terms_.size(); ++label) {
      const ClassTerm term = terms_[label - 1];
      for (std::size_t i = 0; i < kBlockVoxels; ++i) {
        const float value = cost(term, block_.samples[i]);
        const float before = costs[i];
        costs[i] = labels[i] == label ? value : before;
      }
    }
    return costs;
  }

  /// +1 if the neighbour has voxel i's label, -1 if it has the proposed one.
  [[nodiscard]] std::int8_t vote(std::size_t i, Label neighbour) const {
    return static_cast<std::int8_t>((neighbour == block_.labels[i]) - (neighbour == proposed_[i]));
  }

  void weigh_other_rows(Row row, Range columns) {
    const auto [y, z] = row;
    const NeighbourWeights weights = rule_.weights;
    loyalty_.fill(0);
    weigh_pair({y - 1, z}, {y + 1, z}, columns, weights.y, weights.xy);
    weigh_pair({y, z - 1}, {y, z + 1}, columns, weights.z, weights.xz);
    weigh_pair({y - 1, z - 1}, {y + 1, z - 1}, columns, weights.yz, weights.xyz);
    weigh_pair({y - 1, z + 1}, {y + 1, z + 1}, columns, weights.yz, weights.xyz);
  }

  /// Two rows whose voxels have weight `level` at the same x, and `aside` at x - 1 and x + 1.
  void weigh_pair(Row first, Row second, Range columns, std::int16_t level, std::int16_t aside) {
    if (level == 0 && aside == 0) return;
    Strip a;
    Strip b;
    load_strip(first, columns, a);
    load_strip(second, columns, b);
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      const auto level_votes = static_cast<std::int8_t>(vote(i, a[i + 1]) + vote(i, b[i + 1]));
      const auto aside_votes = static_cast<std::int8_t>(vote(i, a[i]) + vote(i, a[i + 2]) +
                                                        vote(i, b[i]) + vote(i, b[i + 2]));
      loyalty_[i] =
          static_cast<std::int16_t>(loyalty_[i] + level * level_votes + aside * aside_votes);
    }
  }

  void decide(std::uint8_t parity, Strip& own) const {
    const SweepRule rule = rule_;
    Lanes<Label> accepted;
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      const auto votes = static_cast<std::int8_t>(vote(i, own[i]) + vote(i, own[i + 2]));
      const auto loyalty = static_cast<std::int16_t>(loyalty_[i] + rule.weights.x * votes);
      accepted[i] = accepts(rule, loyalty, slack_[i]);
    }
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      const Label current = own[i + 1];
      const Label proposed = proposed_[i];
      const auto due = static_cast<Label>((static_cast<Label>(i) ^ parity ^ 1) & accepted[i]);
      const Label moved = current == kOutside ? kOutside : proposed;
      own[i + 1] = due != 0 ? moved : current;
    }
  }

  Block block_{};
  Lanes<Label> proposed_{};
  Lanes<float> slack_{};
  Lanes<std::int16_t> loyalty_{};
  Voxels voxels_;
  ClassTerms terms_;
  SweepRule rule_;
};

}  // namespace

std::uint64_t sweep(const Voxels& voxels, ClassTerms terms, const SweepRule& rule,
                    InstructionSet set) {
  const Extent extent = voxels.extent;
  const std::size_t rows_per_piece = 1 + kVoxelsPerPiece / 4 / std::max(extent.x, kBlockVoxels);
  std::uint64_t changed = 0;
  for (int colour = 0; colour < kRowColours; ++colour) {
    const RowColour rows(extent, colour);
    const auto counts = map_pieces(rows.count(), rows_per_piece, [&](Range piece) {
      std::uint64_t count = 0;
      run_with(set, [&] {
        BlockSweeper sweeper(voxels, terms, rule);
        for (std::size_t row = piece.begin; row < piece.end; ++row) {
          count += sweeper.sweep_row({rows.y(row), rows.z(row)});
        }
      });
      return count;
    });
    changed = std::accumulate(counts.begin(), counts.end(), changed);
  }
  return changed;
}

}  // namespace voxseg::cpu
