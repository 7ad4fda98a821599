#pragma once

#include "core/atlas/pyramid.hpp"
#include "core/ops/atlas_posteriors/atlas_posteriors.hpp"
#include "core/recipes/brain/foreground.hpp"

namespace voxseg {

/// An atlas of the head, with all that follows from it alone. Every head of a process shares this.
struct PreparedAtlas {
  /// The pyramid must outlive it.
  explicit PreparedAtlas(const AtlasPyramid& own);

  /// What it and a registration to it take on a device.
  [[nodiscard]] std::size_t table_bytes(const JobShape& shape) const {
    return pyramid.table_bytes(shape) + rules.bytes();
  }

  const AtlasPyramid& pyramid;
  LabelRules rules;
  /// Those of a stripped brain, and of a whole head.
  std::array<Calvaria, 2> calvariae;
};

}  // namespace voxseg
