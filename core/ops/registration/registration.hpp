#pragma once

#include "core/base/atlas.hpp"
#include "core/device/queue.hpp"
#include "core/ops/registration/arithmetic.hpp"

namespace voxseg {

/// An atlas on a queue's processor. The atlas must outlive it.
struct HeldAtlas {
  HeldAtlas(Queue& queue, const Atlas& own)
      : atlas(&own),
        starts(queue.share(std::span(own.starts))),
        shares(queue.share(std::span(own.shares))) {}

  [[nodiscard]] AtlasCells cells() const { return atlas->cells(starts.data(), shares.data()); }

  const Atlas* atlas;
  Table<const std::uint32_t> starts;
  Table<const Share> shares;
};

/// Samples at scattered places.
struct HeldPoints {
  Table<const Float3> places;
  Table<const std::uint8_t> bins;
  std::size_t bin_count;
};

/// Returns the counters of `ScorePoses`, pose by pose.
std::vector<std::int64_t> score_poses(Queue& queue, const HeldAtlas& atlas,
                                      const HeldPoints& points, std::span<const Pose> poses,
                                      std::span<const float> likelihoods);

struct HeldDisplacement {
  Lattice3 lattice;
  Table<Float3> shifts;

  [[nodiscard]] Displacement view() const { return {lattice, shifts.data()}; }
};

/// Samples on a lattice, and what `pull_points` finds at them.
struct PulledPoints {
  Lattice3 lattice;
  Table<std::uint8_t> bins;
  Table<Float3> pulls;
  Table<std::uint8_t> best_kinds;
};

/// Returns the histograms, which have the shape of `likelihoods`.
std::vector<std::int64_t> pull_points(Queue& queue, const HeldAtlas& atlas,
                                      const HeldDisplacement& displacement,
                                      const PulledPoints& points,
                                      std::span<const float> likelihoods);

/// One step, from the last pulls. The energy of a strain is half its square times `stiffness`,
/// in nats for the volume of a point.
void follow_pulls(Queue& queue, const PulledPoints& points, double stiffness,
                  const HeldDisplacement& displacement);

}  // namespace voxseg
