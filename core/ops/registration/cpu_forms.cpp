// The CPU takes a block of points through each step in turn. The steps without branches become
// vectors, and a mispredicted branch in the others discards little work.
#include "core/ops/apply.hpp"
#include "core/ops/point_block.hpp"
#include "core/ops/registration/arithmetic.hpp"
#include "core/ops/registration/cell_sums.hpp"

namespace voxseg {
namespace {

/// `ProbabilityCells::evidence` for a block.
struct BlockEvidence {
  static constexpr std::size_t kLanes = cpu::PointBlock::kLanes;
  template <class T>
  using Lanes = cpu::PointBlock::Lanes<T>;

  // These are given.
  cpu::PointBlock positions;
  /// Where each point's likelihoods start.
  Lanes<std::uint32_t> rows{};

  cpu::PointBlock gradients;
  Lanes<float> ratios{};
  /// The nearest cell, and its weighted sum.
  Lanes<std::uint32_t> cells{};
  Lanes<float> totals{};

  void find(cpu::InstructionSet set, const ProbabilityCells& atlas, const float* likelihoods,
            std::size_t count) {
    const Lattice3 lattice = atlas.lattice;
    for (std::size_t i = 0; i < kLanes; ++i) cells[i] = lattice.around(positions[i]).first;
    cpu::sum_cells(set, atlas, likelihoods, {cells.data(), count}, rows.data(), sums_.data());
    for (std::size_t i = 0; i < kLanes; ++i) {
      const Corners corners = lattice.around(positions[i]);
      Point<8> sums;
      VOXSEG_UNROLL
      for (unsigned corner = 0; corner < 8; ++corner) sums.at[corner] = sums_[i].at[corner];
      const Evidence found = ProbabilityCells::evidence(corners, sums);
      gradients.set(i, found.gradient);
      ratios[i] = found.ratio;
      cells[i] = corners.nearest();
      // In a lattice of one cell, a node's number is its corner's.
      nearest_[i] = Corners{0, 2, 4, corners.fraction, {}}.nearest();
    }
    for (std::size_t i = 0; i < count; ++i) totals[i] = sums_[i].at[nearest_[i]];
  }

 private:
  Lanes<Point<8>> sums_{};
  Lanes<std::uint32_t> nearest_{};
};

}  // namespace

void on_cpu(const ScoreAffines& op, const Slab& slab) {
  static_assert(ScoreAffines::kRunPoints == BlockEvidence::kLanes);
  tally_items(
      op, slab,
      [set = slab.instructions](const ScoreAffines& copy, Range items, const auto& tally) {
        BlockEvidence block;
        for (std::size_t item = items.begin; item < items.end; ++item) {
          const std::uint32_t histograms = copy.first_counter(item) + ScoreAffines::kHistograms;
          const float* likelihoods =
              copy.likelihoods + item / copy.runs() * copy.rows * copy.columns;
          std::size_t count = 0;
          copy.for_points(item, 0, ScoreAffines::kRunPoints,
                          [&](Float3 position, const float* /*own*/, std::uint32_t counter) {
                            block.positions.set(count, position);
                            block.rows[count++] = counter - histograms;
                          });
          block.find(set, copy.atlas, likelihoods, count);
          Point<ScoreAffines::kHistograms> sums{};
          for (std::size_t i = 0; i < count; ++i)
            ScoreAffines::add_point(sums, block.positions[i],
                                    {block.ratios[i], block.gradients[i]});
          copy.tally_sums(item, sums, tally);
          for (std::size_t i = 0; i < count; ++i) {
            tally_posteriors(copy.atlas, block.cells[i], likelihoods + block.rows[i],
                             block.totals[i], histograms + block.rows[i], tally);
          }
        }
      });
}

void on_cpu(const LatticeEStep& op, const Slab& slab) {
  tally_items(op, slab,
              [set = slab.instructions](const LatticeEStep& copy, Range items, const auto& tally) {
                BlockEvidence block;
                for (std::size_t first = items.begin; first < items.end;
                     first += BlockEvidence::kLanes) {
                  const std::size_t count = std::min(BlockEvidence::kLanes, items.end - first);
                  const std::uint32_t* nodes = copy.nodes + first;
                  const std::uint8_t* bins = copy.bins + first;
                  for (std::size_t i = 0; i < count; ++i) {
                    block.positions.set(i, copy.lattice.node_position(nodes[i]));
                    block.rows[i] = bins[i] == kNoBin ? 0 : bins[i] * copy.atlas.classes;
                  }
                  block.positions.displace(copy.displacement);
                  block.find(set, copy.atlas, copy.likelihoods, count);
                  for (std::size_t i = 0; i < count; ++i) {
                    const std::uint32_t row = block.rows[i];
                    copy.gradients[nodes[i]] = bins[i] == kNoBin ? Float3{} : block.gradients[i];
                    copy.likeliest[first + i] =
                        bins[i] == kNoBin
                            ? kNoClass
                            : tally_posteriors(copy.atlas, block.cells[i], copy.likelihoods + row,
                                               block.totals[i], row, tally);
                  }
                }
              });
}

}  // namespace voxseg
