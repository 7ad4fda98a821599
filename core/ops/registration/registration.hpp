// A registration's data stays on the queue's device from step to step. Only small tables of
// likelihoods go up, and only sums come down.
#pragma once

#include "core/base/probability_map.hpp"
#include "core/device/queue.hpp"
#include "core/ops/registration/arithmetic.hpp"

namespace voxseg {

/// A probability map on a queue's device. The map must outlive it.
struct DeviceMap {
  DeviceMap(Queue& queue, const ProbabilityMap& own)
      : map(&own),
        starts(queue.share(std::span(own.starts))),
        entries(queue.share(std::span(own.entries))) {}

  [[nodiscard]] ProbabilityCells cells() const {
    return {starts.data(), entries.data(), map->lattice(),
            static_cast<std::uint32_t>(map->classes)};
  }

  const ProbabilityMap* map;
  Table<const std::uint32_t> starts;
  Table<const CellEntry> entries;
};

/// Binned samples on a device. A sample's location is a position, or the index of a lattice's node.
template <class Location>
struct Points {
  /// The bins are yet to be written.
  Points(Queue& queue, Table<const Location> at)
      : locations(std::move(at)), bins(queue.make_table<std::uint8_t>(size())) {}
  /// The locations must outlive it.
  Points(Queue& queue, std::span<const Location> at) : Points(queue, queue.share(at)) {}

  [[nodiscard]] std::size_t size() const { return locations.size(); }

  Table<const Location> locations;
  Table<std::uint8_t> bins;
};

struct DeviceDisplacement {
  Lattice3 lattice{};
  Table<Float3> vectors;

  [[nodiscard]] Displacement view() const { return {lattice, vectors.data()}; }
};

/// The gradient of a metric by the position, at each node of a lattice. It is 0 without a sample.
using GradientField = DeviceDisplacement;

/// For so many maps, whose tables of likelihoods have so many entries in all. The addresses are the
/// device's.
AffineSums affine_sums(const Points<Float3>& points, std::size_t maps, std::size_t entries,
                       std::size_t columns, const FloatAffine* affines, const float* likelihoods);

/// Returns the counters of `ScoreAgainstImage`, map by map. The image has so many bins, and its
/// values are on the device.
std::vector<std::int64_t> score_against_image(Queue& queue, const BinnedImage& image,
                                              std::size_t bins, const Points<Float3>& points,
                                              std::span<const FloatAffine> affines,
                                              std::span<const float> likelihoods);

/// The points are nodes of the gradients' lattice. Writes their gradients and likeliest classes,
/// and returns the posteriors' sums, which have the shape of `likelihoods`.
std::vector<std::int64_t> lattice_e_step(Queue& queue, const DeviceMap& atlas,
                                         const DeviceDisplacement& displacement,
                                         const Points<std::uint32_t>& points,
                                         std::span<const float> likelihoods,
                                         const GradientField& gradients,
                                         const Table<std::uint8_t>& likeliest);

/// The expected number of a lattice's nodes in a zone of an atlas: all, and those that a scan
/// covers.
struct ZoneNodes {
  double all;
  double in_view;
  double spacing;
};

/// See `CountZone`.
ZoneNodes count_zone(Queue& queue, const DeviceMap& atlas, std::span<const float> is_within,
                     const DeviceDisplacement& displacement, const NodesInScan& nodes);

/// The tables of `MatchImage`. The nodes must outlive them, and the targets are yet to be written.
struct ImageMatch {
  /// The most that they take for each node of the lattice.
  static constexpr std::size_t kNodeBytes = 4 * sizeof(float) + sizeof(Float3);

  ImageMatch(Queue& queue, const Lattice3& lattice, std::span<const std::uint32_t> at)
      : nodes(queue.share(at)),
        targets(queue.make_table<float>(at.size())),
        values(queue.make_table<float>(at.size())),
        gradients{lattice, queue.make_table<Float3>(lattice.nodes())},
        residuals(queue.make_table<float>(lattice.nodes())) {}

  Table<const std::uint32_t> nodes;
  Table<float> targets;
  Table<float> values;
  GradientField gradients;
  Table<float> residuals;
};

struct StudentNoise {
  float sd;
  float freedom;
};

/// See `MatchImage`. The image's values are on the device.
void match_image(Queue& queue, const BinnedImage& image, const DeviceDisplacement& displacement,
                 StudentNoise noise, const ImageMatch& tables);

/// Raises each value to the power, with the same bits on every host.
void raise_to_power(std::span<float> values, float exponent);

}  // namespace voxseg
