// Makes an atlas of the head from label maps with FreeSurfer's numbers. It gets the anatomy, the
// schedule and the limits of the built-in atlas, but not its weights.
#pragma once

#include "core/atlas/making.hpp"

namespace voxseg {

class HeadAtlasMaker {
 public:
  HeadAtlasMaker();

  /// Turns a map's numbers into labels, in place. Throws an input error unless it holds a human
  /// brain with its sides in their places.
  [[nodiscard]] LabelMap convert(const Grid& grid, Buffer<std::uint16_t> numbers) const;

  [[nodiscard]] Atlas make(std::span<const LabelMap> maps, const OnRound& on_round) const;

 private:
  AtlasPlan plan_;
};

}  // namespace voxseg
