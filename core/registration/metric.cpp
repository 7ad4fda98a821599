#include "core/registration/metric.hpp"

#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/math/philox.hpp"

namespace voxseg {

std::vector<ScatteredSamples> ScatteredSamples::thinned(std::span<const std::size_t> wanted) const {
  const auto count = static_cast<std::uint32_t>(positions.size());
  const auto draw = [&](std::size_t i) { return philox({}, i).a % count; };
  const auto most = items_where(
      count, [&, limit = std::ranges::max(wanted)](std::size_t i) { return draw(i) < limit; });
  const auto draws = map_items(most.size(), [&](std::size_t i) { return draw(most[i]); });
  return map_pieces(wanted.size(), 1, [&](Range own) {
    ScatteredSamples some{{}, {}, bin_count};
    for (std::size_t i = 0; i < most.size(); ++i) {
      if (draws[i] >= wanted[own.begin]) continue;
      some.positions.push_back(positions[most[i]]);
      some.bins.push_back(bins[most[i]]);
    }
    return some;
  });
}

AffineDerivatives derivatives_in(std::span<const std::int64_t> counts, double samples) {
  const auto sum = [&, weight = kIndependentSamples / samples](std::size_t i) {
    return weight * static_cast<double>(counts[i]) / kTallyUnit;
  };
  // The Hessian is the sum of (g g') x (x x'), the Kronecker product of the gradient's and the
  // homogeneous coordinates' outer products. Each factor is stored as a lower triangle.
  constexpr std::size_t kCoordinates = 4;
  const auto packed = [](std::size_t a, std::size_t b) {
    return triangle(std::max(a, b)) + std::min(a, b);
  };
  AffineDerivatives found{static_cast<double>(counts[0]) / kTallyUnit / samples};
  for (std::size_t a = 0; a < kAffineParameters; ++a) {
    found.gradient[a] = sum(AffineSums::kGradient + a);
    for (std::size_t b = 0; b <= a; ++b) {
      found.hessian(a, b) =
          sum(AffineSums::kHessian +
              triangle(kCoordinates) * packed(a / kCoordinates, b / kCoordinates) +
              packed(a % kCoordinates, b % kCoordinates));
    }
  }
  return found;
}

}  // namespace voxseg
