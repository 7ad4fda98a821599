// The result may pass through the device in slabs. Labels go there whole, and a channel in parts.
// core/registration/resampling.hpp has the calls that take a Transform.
#pragma once

#include "core/base/affine.hpp"
#include "core/ops/resample/arithmetic.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// See `SourcePosition`.
struct IndexMap {
  Affine before;
  Lattice3 lattice{};
  std::span<const Float3> vectors = {};
  Affine after = {};
};

/// See `ResampleNearest`.
template <class T>
Volume<T> resample_nearest(Queue& queue, std::span<const T> source, const Extent& from,
                           const IndexMap& map, const Extent& onto);

/// See `ResampleLinear`. The result is in the channel's sample units. A part of the source has as
/// many slices as fit in `part_bytes`, but no fewer than three.
Volume<float> resample_linear(Queue& queue, const Image& source, std::size_t channel,
                              const IndexMap& map, const Extent& onto, std::size_t part_bytes);

}  // namespace voxseg
