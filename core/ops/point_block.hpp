// Points side by side, for the CPU forms whose loops over them become vectors.
#pragma once

#include <array>

#include "core/math/lattice3.hpp"

namespace voxseg::cpu {

struct PointBlock {
  static constexpr std::size_t kLanes = 32;
  template <class T>
  using Lanes = std::array<T, kLanes>;

  alignas(64) Lanes<float> x{};
  Lanes<float> y{};
  Lanes<float> z{};

  [[gnu::always_inline]] Float3 operator[](std::size_t lane) const {
    return {x[lane], y[lane], z[lane]};
  }
  [[gnu::always_inline]] void set(std::size_t lane, Float3 point) {
    x[lane] = point.x;
    y[lane] = point.y;
    z[lane] = point.z;
  }

  /// Gives the bits of `Displacement::operator()`. Gathers would be slower than taking each point's
  /// three coordinates as one vector.
  void displace(const Displacement& displacement) {
    using Floats [[gnu::vector_size(16)]] = float;
    const Lattice3 lattice = displacement.lattice;
    Lanes<std::uint32_t> firsts;
    std::array<Lanes<float>, 8> weights;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const Corners corners = lattice.around((*this)[lane]);
      firsts[lane] = corners.first;
      VOXSEG_UNROLL
      for (unsigned i = 0; i < 8; ++i) weights[i][lane] = corners.weight(i);
    }
    Corners cell = lattice.around({});
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      cell.first = firsts[lane];
      Floats sum{};
      VOXSEG_UNROLL
      for (unsigned i = 0; i < 8; ++i) {
        // The load must stay within the pair of nodes along x.
        const auto* own = reinterpret_cast<const char*>(displacement.vectors + cell.node(i));
        Floats vector;
        __builtin_memcpy(&vector, own - i % 2 * sizeof(float), sizeof(vector));
        sum += weights[i][lane] *
               (i % 2 == 0 ? vector : Floats{vector[1], vector[2], vector[3], vector[0]});
      }
      set(lane, (*this)[lane] + Float3{sum[0], sum[1], sum[2]});
    }
  }
};

}  // namespace voxseg::cpu
