#pragma once

#include <cstdint>
#include <vector>

#include "core/math/channels.hpp"

namespace voxseg {

/// A pass's sums over the voxels that are inside and within the windows.
struct Moments {
  explicit Moments(const TermTable& terms) : sums(std::size_t{terms.classes} * terms.stride()) {}

  /// Class by class, as TermTable says. The units are in core/math/gaussian.hpp.
  std::vector<std::int64_t> sums;
  /// The sum of `mixture_cost`; only `mixture_moments` sets it.
  std::int64_t cost = 0;

  /// Adds `times` voxels with the samples `x` to class k.
  template <unsigned kRoom>
  void add(const TermTable& terms, std::uint32_t k, const Point<kRoom>& x, float share,
           std::int64_t times = 1) {
    std::int64_t* sum = &sums[std::size_t{k} * terms.stride()];
    for_moments(terms, k, x, share,
                [&](std::uint32_t term) { *sum++ += times * static_cast<std::int32_t>(term); });
  }
  bool operator==(const Moments&) const = default;
};

/// The passes that ignore where voxels lie, and so can also run on a histogram.
class IntensityPasses {
 public:
  virtual ~IntensityPasses() = default;

  /// k-means: each voxel goes wholly to the nearest mean; a tie, to the first.
  virtual Moments nearest_moments(const TermTable& terms) = 0;

  /// EM: each voxel is shared in proportion to 2^-cost.
  virtual Moments mixture_moments(const TermTable& terms) = 0;
};

}  // namespace voxseg
