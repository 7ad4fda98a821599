#include "core/measure/surface/smoothing.hpp"

#include <bit>
#include <cmath>
#include <optional>

#include "core/base/vector_pieces.hpp"
#include "core/math/portable.hpp"

namespace voxseg::surface {
namespace {

/// Chosen on balls, rods and sloping plates, whose true surfaces are known. Lengths are in voxels.
struct SmoothingParameters {
  /// Twice as many take only a tenth more off a ball's error.
  int steps = 12;
  float lambda = 0.9F;
  float mu = 0.9F;
  /// The pressure of a voxel's volume. With less, thin things waste away; with more, steps stay.
  float kappa = 0.5F;
  /// Where fractions differ less than this along an edge, noise would decide where they cross.
  float least_fall = 1.0F / 3;
  /// Labels follow the fractions if these pass a half on so many of the edges.
  double least_agreement = 0.8;
  /// An edge that nearly lies in the surface would have a gain without bounds.
  float most_gain = 3;
};
constexpr SmoothingParameters kSmoothing;

/// The fractions at the two ends of a vertex's edge.
struct Ramp {
  float mean;
  /// From the inside to the outside.
  float fall;
};

/// There is none where the fractions contradict the labels.
std::optional<Ramp> ramp_at(const Net& net, std::size_t vertex, std::span<const float> fractions) {
  const Crossing& crossing = net.crossings[vertex];
  if (fractions.empty() || crossing.is_on_cap) return std::nullopt;
  const auto fraction_at = [&](std::size_t x, std::size_t y, std::size_t z) {
    return fractions[(net.voxel_at(2, z) * net.extent.y + net.voxel_at(1, y)) * net.extent.x +
                     net.voxel_at(0, x)];
  };
  const auto [x, y, z] = crossing.node;
  const auto step = [&](unsigned axis) { return crossing.axis == axis ? 1U : 0U; };
  const float lower = fraction_at(x, y, z);
  const float upper = fraction_at(x + step(0), y + step(1), z + step(2));
  const float fall = static_cast<float>(crossing.outward) * (lower - upper);
  return fall > 0 ? std::optional(Ramp{(lower + upper) / 2, fall}) : std::nullopt;
}

/// The fraction that the surface follows. It is a half, as far as the labels and their volume
/// allow. A class may have more or fewer of the mixed voxels than it fills: then it is the fraction
/// at which its labels end, on average.
float level_of(const Net& net, std::span<const float> fractions) {
  struct Sums {
    double voxels = 0;
    double ramps = 0;
    double means = 0;
    double passing_half = 0;
    /// How fast the volume falls as the level rises, at most.
    double rate = 0;
  };
  Sums all;
  for (const Sums& own : map_pieces(net.crossings.size(), kItemsPerPiece, [&](Range piece) {
         Sums sums;
         for (std::size_t i = piece.begin; i < piece.end; ++i) {
           sums.voxels += net.voxels_behind(i);
           const std::optional<Ramp> ramp = ramp_at(net, i, fractions);
           if (!ramp) continue;
           sums.ramps += 1;
           sums.means += ramp->mean;
           sums.passing_half += std::abs(2 * ramp->mean - 1) <= ramp->fall ? 1 : 0;
           sums.rate += 1 / std::max(ramp->fall, kSmoothing.least_fall);
         }
         return sums;
       })) {
    all = {all.voxels + own.voxels, all.ramps + own.ramps, all.means + own.means,
           all.passing_half + own.passing_half, all.rate + own.rate};
  }
  if (all.ramps == 0) return 0.5F;
  const double mean = all.means / all.ramps;
  const bool agrees = all.passing_half >= kSmoothing.least_agreement * all.ramps;
  const double room = agrees ? kSlackOfFractions * all.voxels / all.rate : 0;
  return static_cast<float>(std::clamp(0.5, mean - room, mean + room));
}

/// Where the fractions, taken as linear along the edge, pass the level.
float first_height(const Crossing& crossing, const std::optional<Ramp>& ramp, float level) {
  if (!ramp) return 0.5F;
  return on_edge(0.5F + static_cast<float>(crossing.outward) * (ramp->mean - level) /
                            std::max(ramp->fall, kSmoothing.least_fall));
}

/// Each `Crossing::outward`, or 0 on a cap. The whole crossings would take long to read.
using Outwards = Buffer<std::int8_t>;

/// A vertex stands in for its neighbours on a cap, so walls meet caps straight, and caps stay flat.
void detach_caps(Net& net, const Outwards& outwards) {
  for_pieces(outwards.size(), kItemsPerPiece, [&](Range piece) {
    for (std::size_t vertex = piece.begin; vertex < piece.end; ++vertex) {
      Links& links = net.links[vertex];
      for (std::size_t i = 0; i < 4; ++i) {
        if (outwards[vertex] != 0 && outwards[links.vertices[i]] != 0) continue;
        links.vertices[i] = static_cast<std::uint32_t>(vertex);
        links.turns[i] = Turn::opposite;
      }
    }
  });
}

struct State {
  float height;
  float pressure;
};

/// A vertex and its four neighbours: how far from its edge these lie, and how much higher.
struct Ring {
  std::array<float, 4> reach;
  std::array<float, 4> rise;

  /// From the bits of the `Turn` to a neighbour, and the two vertices' heights on their edges.
  void set(std::size_t k, std::uint32_t turn, float other, float own) {
    // The compiler would turn conditions into branches, and use no vectors.
    const auto choose = [turn](unsigned bit, float if_set, float if_clear) {
      const std::uint32_t mask = 0U - (turn >> bit & 1);
      return float_of((bits_of(if_set) & mask) | (bits_of(if_clear) & ~mask));
    };
    reach[k] = choose(kMeetsBit, choose(kTowardsBit, 1 - other, other), 1);
    rise[k] = choose(kMeetsBit, choose(kUpperBit, 1, 0), other) - own;
  }

  [[nodiscard]] float span(std::size_t plane) const {
    return reach[2 * plane] + reach[2 * plane + 1];
  }
  [[nodiscard]] float area() const { return span(0) * span(1) / 4; }

  /// How far the vertex moves along its edge when the surface moves by 1 along its normal.
  [[nodiscard]] float gain() const {
    const float u = (rise[1] - rise[0]) / span(0);
    const float v = (rise[3] - rise[2]) / span(1);
    return std::sqrt(1 + u * u + v * v);
  }

  /// The neighbours' values, interpolated to the edge along each contour, and then averaged.
  [[nodiscard]] float at_edge(const std::array<float, 4>& values) const {
    return ((reach[1] * values[0] + reach[0] * values[1]) * span(1) +
            (reach[3] * values[2] + reach[2] * values[3]) * span(0)) *
           (1 / (8 * area()));
  }
  [[nodiscard]] float chords() const { return at_edge(rise); }

  /// How far the vertex would stand out from the chords on a sphere with a curvature of 1.
  [[nodiscard]] float sagitta() const {
    const auto square = [&](std::size_t i) { return reach[i] * reach[i] + rise[i] * rise[i]; };
    return gain() * at_edge({square(0), square(1), square(2), square(3)}) / 2;
  }
};

/// Sets `results[vertex]` to `find(its state, ring, outward, its neighbours' mean pressure)`. Some
/// vertices' neighbours are gathered at a time, so that the arithmetic can use vectors.
template <class Result, class Find>
void map_rings(const Net& net, const Outwards& outwards, const Buffer<State>& states,
               Buffer<Result>& results, const Find& find) {
  static constexpr std::size_t kBlock = 64;
  for_vector_pieces(states.size(), kItemsPerPiece,
                    [links = net.links.data(), outward = outwards.data(), from = states.data(),
                     to = results.data(), find](Range piece) {
                      std::array<std::array<State, kBlock>, 4> others;
                      std::array<std::uint32_t, kBlock> turns;
                      std::array<float, kBlock> signs;
                      for (std::size_t first = piece.begin; first < piece.end; first += kBlock) {
                        const std::size_t count = std::min(kBlock, piece.end - first);
                        for (std::size_t i = 0; i < count; ++i) {
                          for (std::size_t k = 0; k < 4; ++k)
                            others[k][i] = from[links[first + i].vertices[k]];
                          turns[i] = std::bit_cast<std::uint32_t>(links[first + i].turns);
                        }
                        std::copy_n(outward + first, count, signs.begin());
                        for (std::size_t i = 0; i < count; ++i) {
                          const State own = from[first + i];
                          Ring ring;
                          float pressure = 0;
                          VOXSEG_UNROLL
                          for (std::size_t k = 0; k < 4; ++k) {
                            ring.set(k, turns[i] >> 8 * k, others[k][i].height, own.height);
                            pressure += others[k][i].pressure;
                          }
                          to[first + i] = find(own, ring, signs[i], pressure / 4);
                        }
                      }
                    });
}

/// Both are weighted by the vertex's area.
struct Bulge {
  /// Above its chords.
  float height;
  float sagitta;
};

/// Adds the curvature around each vertex to its pressure.
void add_curvatures(const Net& net, const Outwards& outwards, Buffer<State>& states) {
  Buffer<Bulge> bulges(states.size());
  map_rings(net, outwards, states, bulges,
            [](State /*own*/, const Ring& ring, float outward, float /*around*/) {
              return Bulge{-outward * ring.chords() * ring.area(), ring.sagitta() * ring.area()};
            });
  for_pieces(states.size(), kItemsPerPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      auto [bulge, sagitta] = bulges[i];
      for (const std::uint32_t other : net.links[i].vertices) {
        bulge += bulges[other].height;
        sagitta += bulges[other].sagitta;
      }
      states[i].pressure += bulge / sagitta;
    }
  });
}

void smooth(const Net& net, const Outwards& outwards, Buffer<State>& states) {
  Buffer<State> next(states.size());
  for (int step = 0; step < kSmoothing.steps; ++step) {
    map_rings(
        net, outwards, states, next, [](State own, const Ring& ring, float outward, float around) {
          const float pressure = own.pressure + kSmoothing.mu * (around - own.pressure);
          const float height =
              on_edge(own.height +
                      kSmoothing.lambda * (ring.chords() + outward * pressure * ring.sagitta()));
          const float gained = outward * ring.area() * (height - own.height);
          return State{height, pressure - kSmoothing.kappa * gained};
        });
    std::swap(states, next);
  }
}

}  // namespace

Buffer<Placement> place_vertices(Net& net, std::span<const float> fractions) {
  const std::size_t count = net.crossings.size();
  const float level = fractions.empty() ? 0.5F : level_of(net, fractions);
  Buffer<State> states(count);
  Outwards outwards(count);
  for_vector_pieces(count, kItemsPerPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      const Crossing& crossing = net.crossings[i];
      // A pressure starts as what the cubes have cut off at its vertex, and the curvature there.
      float deficit = 0;
      for (const float own : net.deficits[i]) deficit += own / kDeficitsPerVoxel;
      states[i] = {first_height(crossing, ramp_at(net, i, fractions), level),
                   kSmoothing.kappa * deficit};
      outwards[i] = crossing.is_on_cap ? std::int8_t{0} : crossing.outward;
    }
  });
  net.deficits = {};
  detach_caps(net, outwards);
  add_curvatures(net, outwards, states);
  smooth(net, outwards, states);
  Buffer<Placement> placements(count);
  map_rings(net, outwards, states, placements,
            [](State own, const Ring& ring, float outward, float /*around*/) {
              return Placement{own.height, outward * std::min(ring.gain(), kSmoothing.most_gain)};
            });
  net.links = {};
  return placements;
}

}  // namespace voxseg::surface
