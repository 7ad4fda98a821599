// Brings a volume onto another grid. `to_source` takes a position on the new grid to the source's,
// so by default the volume stays where its own grid says that it lies.
#pragma once

#include "core/ops/resample/resample.hpp"
#include "core/registration/transform.hpp"

namespace voxseg {

/// By the nearest voxel, for labels. Beyond the source they are 0.
template <class T>
Volume<T> resample_labels(Queue& queue, std::span<const T> source, const Grid& from,
                          const Grid& onto, const Transform& to_source = {});

/// Trilinearly, in the channel's sample units. NaN stands where the source has no data.
Volume<float> resample_channel(Queue& queue, const Image& source, std::size_t channel,
                               const Grid& onto, const Transform& to_source = {});

/// The map from a voxel's indices in one grid to those of the same position in another.
Affine index_to_index(const Grid& from, const Grid& to);

/// Whether every voxel of `part` is one of `whole`, as when a mask is cropped to its extent.
bool is_cropped_from(const Grid& part, const Grid& whole);

/// Whether the boxes around them meet.
bool may_overlap(const Grid& a, const Grid& b);

}  // namespace voxseg
