#include "cuda/ops/passes/plain_terms.hpp"

#include <algorithm>
#include <cmath>

namespace voxseg::cuda {

// In the range, the widest class costs so little that any class beyond kMaxDeviation is at the
// floor of the densities, and none is far enough beyond to make up for that.
PlainTerms plain_terms(const TermTable& terms, Window window) {
  constexpr float kWidestDeviation = 24;
  constexpr float kMostNormaliser = 128;
  constexpr float kMostDeviation = 1 << 20;
  const PlainTerms none{{0, 1, false}, {}};
  if (terms.channels > 1 || terms.classes > kMostPlainClasses) return none;
  ClassTerm widest = terms.single(0);
  for (unsigned k = 1; k < terms.classes; ++k) {
    if (std::abs(terms.single(k).scale) < std::abs(widest.scale)) widest = terms.single(k);
  }
  // A smaller scale would lose bits when it is shrunk.
  if (std::abs(widest.scale) < 0x1p-120F) return none;
  const float reach = (kWidestDeviation - 1) / std::abs(widest.scale);
  const Window range{at_least(widest.mean - reach, window.low),
                     at_most(widest.mean + reach, window.high)};
  const auto [least_bits, most_bits] = std::minmax({bits_of(range.low), bits_of(range.high)});
  PlainTerms plain{{most_bits, least_bits, std::signbit(range.low) != std::signbit(range.high)},
                   {}};
  const auto is_within = [&](ClassTerm term, float most) {
    return std::abs(deviation(term, range.low)) <= most &&
           std::abs(deviation(term, range.high)) <= most;
  };
  bool holds = range.low < range.high && is_within(widest, kWidestDeviation);
  for (unsigned k = 0; k < terms.classes; ++k) {
    const ClassTerm term = terms.single(k);
    holds =
        holds && is_within(term, kMostDeviation) && std::abs(term.normaliser) <= kMostNormaliser;
    plain.shrunk[k] = {term.mean, term.scale / kShrinkage, term.normaliser / kMaxExcessCost};
  }
  return holds ? plain : none;
}

}  // namespace voxseg::cuda
