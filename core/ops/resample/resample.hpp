// The source goes to the device whole, and the result may pass through it in slabs.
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

/// See `ResampleLinear`. The result is in the channel's sample units.
Volume<float> resample_linear(Queue& queue, const Image& source, std::size_t channel,
                              const IndexMap& map, const Extent& onto);

}  // namespace voxseg
