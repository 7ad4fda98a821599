// WeighCut on the CPU, a block of a row at a time.
#include <array>

#include "core/ops/apply.hpp"
#include "core/ops/sweep/arithmetic.hpp"
#include "core/ops/sweep/padded_rows.hpp"

namespace voxseg {
namespace {

class PairCounter {
 public:
  PairCounter(const Label* labels, const Extent& extent, NeighbourWeights weights)
      : labels_(labels), extent_(extent), weights_(weights) {}

  std::int32_t cut_of_block(cpu::Place place) {
    const auto [y, z, columns] = place;
    cpu::load_whole_chunks(labels_, extent_, place, own_);
    cpu::load_row(labels_, extent_, {y + 1, z, columns}, in_y_);
    cpu::load_row(labels_, extent_, {y, z + 1, columns}, in_z_);
    cpu::load_row(labels_, extent_, {y - 1, z + 1, columns}, in_yz_[0]);
    cpu::load_row(labels_, extent_, {y + 1, z + 1, columns}, in_yz_[1]);
    const NeighbourWeights w = weights_;
    std::int32_t cut = 0;
    for (const std::size_t i : cpu::UsedLanes(columns.size())) {
      const Label own = own_[i + 1];
      const auto count = [own](auto... others) {
        return static_cast<std::uint8_t>((((others != own) & (others != kOutside)) + ...));
      };
      const auto& [a, b] = in_yz_;
      const auto sum = static_cast<std::uint16_t>(
          w.x * count(own_[i + 2]) + w.y * count(in_y_[i + 1]) + w.z * count(in_z_[i + 1]) +
          w.xy * count(in_y_[i], in_y_[i + 2]) + w.xz * count(in_z_[i], in_z_[i + 2]) +
          w.yz * count(a[i + 1], b[i + 1]) + w.xyz * count(a[i], a[i + 2], b[i], b[i + 2]));
      cut += static_cast<std::uint16_t>(sum * (own != kOutside));
    }
    return cut;
  }

 private:
  const Label* labels_;
  Extent extent_;
  NeighbourWeights weights_;
  cpu::PaddedRow own_{};
  cpu::PaddedRow in_y_{};
  cpu::PaddedRow in_z_{};
  std::array<cpu::PaddedRow, 2> in_yz_{};
};

}  // namespace

void on_cpu(const WeighCut& op, const Slab& slab) {
  const Extent extent = slab.extent;
  const std::span labels(slab.patch.labels, extent.voxels());
  for_pieces(extent.rows(), divide_up(kVoxelsPerPiece, extent.x), [&](Range rows) {
    std::int64_t part = 0;
    cpu::run_with(slab.instructions, [&] {
      PairCounter counter(labels.data(), extent, op.weights);
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        cpu::for_blocks_of_row(labels, extent, row % extent.y, row / extent.y,
                               [&](cpu::Place place) { part += counter.cut_of_block(place); });
      }
    });
    add_shared(slab.counters, part);
  });
}

}  // namespace voxseg
