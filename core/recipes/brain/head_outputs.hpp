// All that a head gives beside its tissues. Each step runs only if an output needs it.
#pragma once

#include "core/recipes/brain/tissues.hpp"
#include "core/recipes/shared_atlas.hpp"

namespace voxseg {

/// A head whose voxels have their tissues.
struct LabelledHead {
  const Head& head;
  const LabelTable& table;
  const TissueModel& model;
  const Lesions& lesions;
  /// The meninges and the choroid plexus, which have been relabelled as CSF.
  const Region& membranes;
  /// See `label_by_costs`.
  const FitState& state;
  const FitState& field;
};

/// Starts to load the atlases that the outputs need.
void prepare_head_outputs(const SegmentOptions& options, SharedAtlas& atlas);

void make_head_outputs(Job& job, const LabelledHead& found, SharedAtlas& atlas);

MemoryNeed memory_for_head_outputs(const JobShape& shape, const SegmentOptions& options);
/// What their registrations take on a device, and about how long one CPU thread takes for them.
std::size_t table_bytes_for_head_outputs(const SegmentOptions& options, SharedAtlas& atlas);
double seconds_for_head_outputs(const SegmentOptions& options);

}  // namespace voxseg
