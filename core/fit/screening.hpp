// What would fool a fit is dealt with before it.
#pragma once

#include "core/fit/pipeline.hpp"

namespace voxseg {

struct Screened {
  /// Without the spikes of heavy-tailed noise.
  Scan scan;
  Survey survey;
  /// If some classes are small: all of them, as they are to stay.
  std::optional<Model> classes;
  /// So many, at their end.
  std::size_t small_classes = 0;
};

Screened screen(const Scan& scan, const Survey& survey, const SegmentOptions& options,
                const Guides& guides, Stages& stages);

}  // namespace voxseg
