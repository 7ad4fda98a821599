// A map of many classes can be far larger than the scan, so it is made a few classes at a time.
#pragma once

#include <functional>

#include "core/fit/segmentation.hpp"

namespace voxseg {

/// Some of a map's volumes. They come in order, and one map after another.
struct MapPart {
  Map map;
  Buffer<float> volumes;
  /// The first one's place among `all` that the map has.
  std::size_t first;
  std::size_t all;
};

using OnMap = std::function<void(MapPart)>;

/// The most volumes of floats that maps take at one time, if they are handed over in parts.
std::size_t held_map_volumes(const SegmentOptions& options, const Extent& extent,
                             std::size_t channels);

/// Hands the maps to `on_map` or, without one, keeps them whole in the result.
class MapParts {
 public:
  MapParts(const Grid& grid, Segmentation& result, const OnMap& on_map)
      : grid_(grid), result_(result), on_map_(on_map) {}

  void give(Map map, Buffer<float> volumes);

  /// `make` gets for each of the result's classes its place among the volumes, or `kNoPlace`.
  /// Fractions are also summed.
  void give_classes(Map map,
                    const std::function<Buffer<float>(const std::vector<std::uint8_t>&)>& make);

 private:
  void hand_over(MapPart part);

  const Grid& grid_;
  Segmentation& result_;
  const OnMap& on_map_;
};

}  // namespace voxseg
