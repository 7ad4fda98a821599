// The CPU passes in which a voxel does not look at its neighbours.
#include <limits>

#include "core/cpu/block.hpp"
#include "core/cpu/passes.hpp"

namespace voxseg::cpu {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Calls `visit(block, range)` for each block of `piece` that has a voxel inside.
template <class Visit>
void for_blocks(const Voxels& voxels, Range piece, InstructionSet set, const Visit& visit) {
  run_with(set, [&] {
    Block block;
    for (std::size_t begin = piece.begin; begin < piece.end; begin += kBlockVoxels) {
      const Range range{begin, std::min(piece.end, begin + kBlockVoxels)};
      if (block.load(voxels, range)) visit(block, range);
    }
  });
}

/// Adds up what `add_piece(piece, moments)` finds in the pieces of the volume.
template <class AddPiece>
Moments sum_pieces(const Voxels& voxels, std::size_t classes, const AddPiece& add_piece) {
  const std::size_t count = voxels.labels.size();
  const auto parts = map_pieces(count, coarse_piece_size(count, 1024), [&](Range piece) {
    Moments part{std::vector<ClassMoments>(classes)};
    add_piece(piece, part);
    return part;
  });
  Moments total{std::vector<ClassMoments>(classes)};
  for (const Moments& part : parts) {
    total.cost += part.cost;
    for (std::size_t k = 0; k < classes; ++k) {
      total.classes[k].weight += part.classes[k].weight;
      total.classes[k].first += part.classes[k].first;
      total.classes[k].second += part.classes[k].second;
    }
  }
  return total;
}

/// Gives each voxel that is inside the label of the first class with the least `measure`.
template <class Measure>
void label_by_least(Block& block, ClassTerms terms, const Measure& measure) {
  Lanes<float> least;
  least.fill(kInfinity);
  Lanes<std::uint32_t> chosen;
  chosen.fill(1);
  for (std::uint32_t label = 1; label <= terms.size(); ++label) {
    const ClassTerm term = terms[label - 1];
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      const float value = measure(term, block.samples[i]);
      chosen[i] = value < least[i] ? label : chosen[i];
      least[i] = at_most(value, least[i]);
    }
  }
  for (std::size_t i = 0; i < kBlockVoxels; ++i) {
    const auto label = static_cast<Label>(chosen[i]);
    block.labels[i] = block.labels[i] == kOutside ? kOutside : label;
  }
}

void add_by_label(const Block& block, ClassTerms terms, Moments& moments) {
  if (terms.size() > kFewClasses) {
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      if (block.labels[i] == kOutside) continue;
      const std::size_t k = block.labels[i] - 1U;
      PartialMoments sums;
      add_moments(sums, block.shares[i], deviation(terms[k], block.samples[i]));
      moments.classes[k].add(sums);
    }
    return;
  }
  Lanes<std::uint32_t> labels;
  std::copy(block.labels.begin(), block.labels.end(), labels.begin());
  for (std::uint32_t label = 1; label <= terms.size(); ++label) {
    const ClassTerm term = terms[label - 1];
    PartialMoments sums;
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      const float share = block.shares[i];
      add_moments(sums, labels[i] == label ? share : 0, deviation(term, block.samples[i]));
    }
    moments.classes[label - 1].add(sums);
  }
}

/// `densities` is scratch space, one entry per class.
void add_by_mixture(const Block& block, ClassTerms terms, std::span<Lanes<float>> densities,
                    Moments& moments) {
  Lanes<float> least;
  least.fill(kInfinity);
  for (const ClassTerm term : terms) {
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      least[i] = at_most(cost(term, block.samples[i]), least[i]);
    }
  }
  Lanes<float> total{};
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const ClassTerm term = terms[k];
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      densities[k][i] = relative_density(cost(term, block.samples[i]), least[i]);
      total[i] += densities[k][i];
    }
  }
  Lanes<float> to_share;
  std::uint32_t block_cost = 0;
  for (std::size_t i = 0; i < kBlockVoxels; ++i) {
    const std::uint32_t counted = block.shares[i] != 0 ? ~0U : 0;
    to_share[i] = float_of(bits_of(share_per_density(total[i])) & counted);
    block_cost += mixture_cost(least[i], total[i]) & counted;
  }
  moments.cost += static_cast<std::int32_t>(block_cost);
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const ClassTerm term = terms[k];
    PartialMoments sums;
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      add_moments(sums, densities[k][i] * to_share[i], deviation(term, block.samples[i]));
    }
    moments.classes[k].add(sums);
  }
}

}  // namespace

Moments nearest_moments(const Voxels& voxels, ClassTerms terms, InstructionSet set) {
  return sum_pieces(voxels, terms.size(), [&](Range piece, Moments& moments) {
    for_blocks(voxels, piece, set, [&](Block& block, Range) {
      label_by_least(block, terms, [](ClassTerm term, float x) { return distance(term, x); });
      add_by_label(block, terms, moments);
    });
  });
}

Moments mixture_moments(const Voxels& voxels, ClassTerms terms, InstructionSet set) {
  return sum_pieces(voxels, terms.size(), [&](Range piece, Moments& moments) {
    std::vector<Lanes<float>> densities(terms.size());
    for_blocks(voxels, piece, set, [&](const Block& block, Range) {
      add_by_mixture(block, terms, densities, moments);
    });
  });
}

Moments label_moments(const Voxels& voxels, ClassTerms terms, InstructionSet set) {
  return sum_pieces(voxels, terms.size(), [&](Range piece, Moments& moments) {
    for_blocks(voxels, piece, set,
               [&](const Block& block, Range) { add_by_label(block, terms, moments); });
  });
}

void assign(const Voxels& voxels, ClassTerms terms, InstructionSet set) {
  for_pieces(voxels.labels.size(), kVoxelsPerPiece, [&](Range piece) {
    for_blocks(voxels, piece, set, [&](Block& block, Range range) {
      label_by_least(block, terms, [](ClassTerm term, float x) { return cost(term, x); });
      std::copy_n(block.labels.begin(), range.size(), &voxels.labels[range.begin]);
    });
  });
}

}  // namespace voxseg::cpu
