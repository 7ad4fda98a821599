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

}  // namespace voxseg
