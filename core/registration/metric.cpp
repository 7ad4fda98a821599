#include "core/registration/metric.hpp"

#include <algorithm>

#include "core/base/vector_pieces.hpp"
#include "core/math/philox.hpp"

namespace voxseg {

std::vector<ScatteredSamples> ScatteredSamples::thinned(std::span<const std::size_t> wanted) const {
  const auto count = static_cast<std::uint32_t>(positions.size());
  std::vector<std::uint32_t> draws(count);
  for_vector_pieces(count, kItemsPerPiece, [count, own = draws.data()](Range piece) {
    // Apart from the division, the generator is vectorised.
    for (std::size_t i = piece.begin; i < piece.end; ++i) own[i] = philox({}, i).a;
    for (std::size_t i = piece.begin; i < piece.end; ++i) own[i] %= count;
  });
  return map_pieces(wanted.size(), 1, [&](Range own) {
    std::vector<std::uint32_t> chosen(count);
    std::size_t kept = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      chosen[kept] = i;
      kept += draws[i] < wanted[own.begin] ? 1 : 0;
    }
    ScatteredSamples some{std::vector<Float3>(kept), std::vector<std::uint8_t>(kept), bin_count};
    for (std::size_t i = 0; i < kept; ++i) {
      some.positions[i] = positions[chosen[i]];
      some.bins[i] = bins[chosen[i]];
    }
    return some;
  });
}

}  // namespace voxseg
