// Makes an atlas from label maps by groupwise registration (Guimond, Meunier and Thirion 2000;
// Joshi et al. 2004). Each round registers every map to the present mean, takes the mean out of the
// transforms so that the atlas keeps the maps' mean size and shape, and averages the maps again.
#pragma once

#include <functional>

#include "core/atlas/pyramid.hpp"
#include "core/base/buffer.hpp"
#include "core/registration/atlas_likelihood.hpp"

namespace voxseg {

struct LabelMap {
  /// In the atlas's unit.
  Grid grid;
  /// Each voxel's index in the label table.
  Buffer<std::uint16_t> labels;

  /// Calls `visit(indices, label)` for every `step`th voxel along each axis, within the bounds.
  template <class Visit>
  void for_voxels(const Bounds& within, std::size_t step, const Visit& visit) const {
    const auto first = [&](std::size_t axis) { return static_cast<std::size_t>(within.low[axis]); };
    const auto last = [&](std::size_t axis) { return static_cast<std::size_t>(within.high[axis]); };
    for (std::size_t z = first(2); z <= last(2); z += step) {
      for (std::size_t y = first(1); y <= last(1); y += step) {
        for (std::size_t x = first(0); x <= last(0); x += step) {
          visit(Vector3{static_cast<double>(x), static_cast<double>(y), static_cast<double>(z)},
                labels[(z * grid.extent.y + y) * grid.extent.x + x]);
        }
      }
    }
  }
};

/// Replaces each number by its entry in `LabelTable::indices_by_number`. Returns the first number
/// that has none.
std::optional<std::uint16_t> index_labels(std::span<std::uint16_t> numbers,
                                          std::span<const std::optional<std::uint16_t>> indices);

/// Where some of a map's labels lie, in its grid's unit.
struct LabelMass {
  LabelMass(const LabelMap& map, const LabelTable& table,
            const std::function<bool(const AtlasLabel&)>& is_wanted);

  Vector3 centroid{};
  double volume = 0;
  /// The indices of their voxels.
  Bounds indices;
};

LabelMass organ_of(const LabelMap& map, const LabelTable& table);

/// A map, and where it lies in the atlas so far.
struct Member {
  const LabelMap* map;
  /// The indices of the voxels that count.
  Bounds valid;
  Transform to_atlas;

  /// Its intensity classes as bins, about 3 units apart, at the positions that are `wanted`.
  [[nodiscard]] ScatteredSamples samples(const LabelTable& table,
                                         const std::function<bool(const Vector3&)>& wanted) const;
};

/// It is told the rounds that are done, and how many there are.
using OnRound = std::function<void(int, int)>;

/// What is known of an atlas before its maps are averaged.
struct AtlasPlan {
  /// It has its description and its lattice, and no cells. If its table has mirrors, the maps'
  /// mirror images count too, and the lattice must lie evenly about x = 0.
  Atlas shape;
  /// The index of the label that stands where no map reaches.
  std::size_t unseen;
};

/// The mean of the maps as they lie now.
Atlas average_maps(const AtlasPlan& plan, std::span<const Member> members);

/// The members start with affine transforms that align them roughly, and end with their last.
Atlas make_atlas(const AtlasPlan& plan, std::span<Member> members, const OnRound& on_round);

}  // namespace voxseg
