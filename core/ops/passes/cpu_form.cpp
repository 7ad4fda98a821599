// The CPU passes in which a voxel does not look at its neighbours. Each reads a label and a
// sample per voxel (3 bytes, or 1 and 4 a channel), in blocks: see core/ops/passes/block.hpp.
#include <mutex>
#include <numeric>

#include "core/ops/passes/block.hpp"
#include "core/ops/passes/passes.hpp"
#include "core/ops/passes/raw_moments.hpp"
#include "core/ops/passes/raw_summer.hpp"

namespace voxseg::cpu {
namespace {

/// Calls `visit(block, range)` for each block of `piece` that has a voxel inside.
template <class Visit>
void for_blocks(const Voxels& voxels, Range piece, InstructionSet set, const Visit& visit) {
  Block block(voxels);
  run_with(set, [&] {
    for (std::size_t begin = piece.begin; begin < piece.end; begin += kBlockVoxels) {
      const Range range{begin, std::min(piece.end, begin + kBlockVoxels)};
      if (!block.load_labels(voxels, range)) continue;
      block.load_samples(voxels, range);
      visit(block, range);
    }
  });
}

/// Gives each voxel that is inside the label of the first class with the least `measure`.
template <class Measure>
void label_by_least(Block& block, std::uint32_t classes, const Measure& measure) {
  Least least(block.lanes);
  Lanes<float> values;
  for (std::uint32_t k = 0; k < classes; ++k) {
    measure(k, values);
    least.offer(k + 1, values);
  }
  for (const std::size_t i : block.lanes) {
    const auto label = static_cast<Label>(least.labels[i]);
    block.labels[i] = block.labels[i] == kOutside ? kOutside : label;
  }
}

/// One thread's sums, and its scratch space.
class Summer {
 public:
  /// With `raw`, the terms are shifted, and the sums that it gives are the raw ones' counters.
  Summer(const TermTable& terms, const std::optional<RawSums>& raw)
      : terms_(terms), moments_(terms), z_(terms.channels) {
    if (raw) moments_.sums.resize(raw->counters());
    if (raw) raw_.emplace(*raw);
  }

  void add_by_label(const Block& block) {
    if (terms_.classes > kFewClasses) {
      for (const std::size_t i : block.lanes) {
        if (block.shares[i] != 0) add_voxel(block, i, block.labels[i] - 1U, kWholeShare);
      }
      return;
    }
    Lanes<std::uint32_t> labels;
    for (const std::size_t i : block.lanes) labels[i] = block.labels[i];
    for (std::uint32_t k = 0; k < terms_.classes; ++k) {
      std::uint8_t is_present = 0;
      for (const std::size_t i : block.lanes)
        is_present |= block.labels[i] == static_cast<Label>(k + 1);
      if (is_present == 0) continue;
      add_class(block, k, [&](std::size_t i) {
        const float share = block.shares[i];
        return labels[i] == k + 1 ? share : 0;
      });
    }
  }

  void add_by_mixture(Block& block) {
    if (raw_) raw_->centre(block);
    densities_.resize(terms_.classes);
    Lanes<float> least;
    least.fill(kInfinity);
    for (std::uint32_t k = 0; k < terms_.classes; ++k) {
      raw_ ? RawSummer::costs(block, terms_, k, densities_[k])
           : block.costs(terms_, k, densities_[k]);
      for (const std::size_t i : block.lanes) least[i] = at_most(densities_[k][i], least[i]);
    }
    Lanes<float> total{};
    for (Lanes<float>& density : densities_) {
      for (const std::size_t i : block.lanes) {
        density[i] = relative_density(density[i], least[i]);
        total[i] += density[i];
      }
    }
    Lanes<float> to_share;
    std::uint32_t block_cost = 0;
    for (const std::size_t i : block.lanes) {
      const std::uint32_t counted = block.shares[i] != 0 ? ~0U : 0;
      to_share[i] = float_of(bits_of(share_per_density(total[i])) & counted);
      block_cost += mixture_cost(least[i], total[i]) & counted;
    }
    moments_.cost += static_cast<std::int32_t>(block_cost);
    for (std::uint32_t k = 0; k < terms_.classes; ++k) {
      Lanes<float>& shares = densities_[k];
      std::uint32_t members = 0;
      for (const std::size_t i : block.lanes) {
        shares[i] *= to_share[i];
        members += shares[i] >= kLeastShare ? 1 : 0;
      }
      if (members == 0) continue;
      if (raw_) {
        raw_->offer(block, k, shares);
      } else {
        add_class(block, k, [&](std::size_t i) { return shares[i]; });
      }
    }
    if (raw_) raw_->add_offered(block, moments_.sums.data());
  }

  Moments take() { return std::move(moments_); }

 private:
  void add_voxel(const Block& block, std::size_t i, std::uint32_t k, float share) {
    if (terms_.channels == 1)
      return moments_.add(terms_, k, Point<1>{{block.samples[0][i]}}, share);
    moments_.add(terms_, k, block.point(i), share);
  }

  template <class ShareOf>
  void add_class(const Block& block, std::uint32_t k, const ShareOf& share_of) {
    if (terms_.channels > 1) {
      Lanes<float> shares;
      for (const std::size_t i : block.lanes) shares[i] = share_of(i);
      return add_channels(block, k, shares);
    }
    const ClassTerm term = terms_.single(k);
    PartialMoments partial;
    for (const std::size_t i : block.lanes)
      add_moments(partial, share_of(i), deviation(term, block.samples[0][i]));
    std::int64_t* sum = &moments_.sums[std::size_t{k} * terms_.stride()];
    for (const std::uint32_t part : {partial.weight, partial.first, partial.second})
      *sum++ += static_cast<std::int32_t>(part);
  }

  void add_channels(const Block& block, std::uint32_t k, const Lanes<float>& shares) {
    std::uint32_t members = 0;
    for (const std::size_t i : block.lanes) members += shares[i] >= kLeastShare ? 1 : 0;
    if (terms_.channels > 4 && members < kBlockVoxels / 16) {
      for (const std::size_t i : block.lanes) {
        if (shares[i] >= kLeastShare) add_voxel(block, i, k, shares[i]);
      }
      return;
    }
    std::int64_t* sum = &moments_.sums[std::size_t{k} * terms_.stride()];
    const auto add = [&](const auto& term_of) {
      std::uint32_t partial = 0;
      for (const std::size_t i : block.lanes) partial += term_of(i);
      *sum++ += static_cast<std::int32_t>(partial);
    };
    add([&](std::size_t i) { return weight_term(shares[i]); });
    for (std::uint32_t row = 0; row < terms_.channels; ++row) {
      Lanes<float>& z = z_[row];
      block.deviations(terms_, k, row, z);
      for (const std::size_t i : block.lanes) z[i] = bounded(z[i], kMaxDeviation);
      add([&](std::size_t i) { return first_term(shares[i], z[i]); });
    }
    for (std::uint32_t row = 0; row < terms_.channels; ++row) {
      for (std::uint32_t column = terms_.is_full ? 0 : row; column <= row; ++column) {
        add([&](std::size_t i) { return second_term(shares[i], z_[row][i], z_[column][i]); });
      }
    }
  }

  TermTable terms_;
  Moments moments_;
  std::vector<Lanes<float>> z_;
  std::vector<Lanes<float>> densities_;
  std::optional<RawSummer> raw_;
};

/// Adds up what `add_block(block, summer)` finds in the volume.
template <class AddBlock>
Moments sum_blocks(const Voxels& voxels, const TermTable& terms, InstructionSet set,
                   const AddBlock& add_block, const std::optional<RawSums>& raw = {}) {
  // The sums are integers, so the pieces may follow the number of threads.
  const std::size_t blocks = divide_up(voxels.labels.size(), kBlockVoxels);
  const std::size_t pieces = 8 * static_cast<std::size_t>(current_threads());
  const std::size_t piece_size = kBlockVoxels * std::max<std::size_t>(divide_up(blocks, pieces), 8);
  Moments total(terms);
  std::mutex mutex;
  for_pieces(voxels.labels.size(), piece_size, [&](Range piece) {
    Summer summer(terms, raw);
    for_blocks(voxels, piece, set, [&](Block& block, Range range) {
      block.load_shares(voxels, range);
      add_block(block, summer);
    });
    const Moments part = summer.take();
    const std::lock_guard lock(mutex);
    total.cost += part.cost;
    total.sums.resize(part.sums.size());
    for (std::size_t i = 0; i < part.sums.size(); ++i) total.sums[i] += part.sums[i];
  });
  return total;
}

void assign_by_costs(const Voxels& voxels, const TermTable& terms, InstructionSet set) {
  for_pieces(voxels.labels.size(), kVoxelsPerPiece / 4, [&](Range piece) {
    for_blocks(voxels, piece, set, [&](Block& block, Range range) {
      label_by_least(block, terms.classes,
                     [&](auto k, auto& into) { block.costs(terms, k, into); });
      copy_bytes(block.labels.data(), range.size(), &voxels.labels[range.begin]);
    });
  });
}

Moments nearest_moments(const Voxels& voxels, const TermTable& terms, InstructionSet set) {
  return sum_blocks(voxels, terms, set, [&](Block& block, Summer& summer) {
    label_by_least(block, terms.classes,
                   [&](auto k, auto& into) { block.distances(terms, k, into); });
    summer.add_by_label(block);
  });
}

Moments mixture_moments(const Voxels& voxels, TermTable terms, InstructionSet set) {
  const auto raw = raw_sums_for(PassKind::mixture_moments, terms, voxels.windows.data());
  const std::vector<float> shifted = raw ? shifted_terms(*raw, terms) : std::vector<float>();
  if (raw) terms.values = shifted.data();
  return sum_blocks(
      voxels, terms, set, [](Block& block, Summer& summer) { summer.add_by_mixture(block); }, raw);
}

Moments label_moments(const Voxels& voxels, const TermTable& terms, InstructionSet set) {
  return sum_blocks(voxels, terms, set,
                    [](Block& block, Summer& summer) { summer.add_by_label(block); });
}

void assign(const Voxels& voxels, const TermTable& terms, InstructionSet set) {
  const auto* codes = std::get_if<std::span<const std::uint16_t>>(&voxels.samples);
  if (codes == nullptr || voxels.labels.size() < 2 * kAllCodes)
    return assign_by_costs(voxels, terms, set);

  std::vector<std::uint16_t> all_codes(kAllCodes);
  std::iota(all_codes.begin(), all_codes.end(), 0);
  std::vector<Label> label_of(kAllCodes, 1);
  Voxels each_code = voxels;
  each_code.samples = all_codes;
  each_code.labels = label_of;
  assign_by_costs(each_code, terms, set);
  for_pieces(voxels.labels.size(), kVoxelsPerPiece, [&](Range piece) {
    for_occupied(voxels.labels.data(), piece, [&](Range stretch) {
      Label* labels = &voxels.labels[stretch.begin];
      const Label* table = label_of.data();
      for (const std::uint16_t code : codes->subspan(stretch.begin, stretch.size())) {
        if (*labels != kOutside) *labels = table[code];
        ++labels;
      }
    });
  });
}

Moments moments_of(const Pass& pass, const Voxels& voxels, InstructionSet set) {
  if (pass.kind == PassKind::nearest_moments) return nearest_moments(voxels, pass.terms, set);
  if (pass.kind == PassKind::mixture_moments) return mixture_moments(voxels, pass.terms, set);
  std::optional<LabelHistogram>& histogram = *pass.histogram;
  if (!histogram) histogram = LabelHistogram::count(voxels, pass.terms.classes);
  return histogram ? histogram->moments(pass.terms, set) : label_moments(voxels, pass.terms, set);
}

}  // namespace
}  // namespace voxseg::cpu

namespace voxseg {

void on_cpu(const Pass& pass, const Slab& slab) {
  const cpu::Voxels voxels(pass, slab.extent, pass.labels);
  if (pass.kind == PassKind::assign) return cpu::assign(voxels, pass.terms, slab.instructions);
  const Moments moments = cpu::moments_of(pass, voxels, slab.instructions);
  slab.counters[kTotalCounter] = moments.cost;
  std::ranges::copy(moments.sums, slab.counters + kFirstSumCounter);
}

}  // namespace voxseg
