#pragma once

#include <cstdint>
#include <optional>

namespace voxseg {

enum class Stage { kmeans, em, mrf };

struct MrfOptions {
  /// 6, 18 or 26.
  int neighbors = 26;
  /// The cost, in nats, of an unequal pair of nearest neighbours. Unset: see `default_beta`.
  std::optional<double> beta = std::nullopt;
  /// The temperature of the first sweep, and the factor from each sweep to the next.
  double t0 = 1;
  double cooling = 0.85;
  int max_sweeps = 60;
  std::uint64_t seed = 1;
};

struct SegmentOptions {
  int classes = 3;
  Stage stop_after = Stage::mrf;
  MrfOptions mrf = {};
};

}  // namespace voxseg
