#include "core/recipes/specimen/specimen_recipe.hpp"

#include "core/ops/mask/mask.hpp"
#include "core/recipes/specimen/outline.hpp"
#include "core/recipes/steps.hpp"

namespace voxseg {
namespace {

/// Adds the region to the voxels that are ignored, unless that would leave nothing to fit.
void ignore_too(Job& job, const Scan& scan, const Region& more) {
  const Region all =
      job.ignored.count() > 0 ? more | select(scan, job.ignored, 1, kMaxClasses) : more;
  const Region fitted = inside_of(scan) - all;
  if (voxels_in(fitted) == 0) return;
  job.ignored = with_own_labels(scan).labels;
  paint(fitted, kOutside, job.ignored);
}

}  // namespace

MemoryNeed SpecimenRecipe::memory(const JobShape& shape) const {
  JobShape ignoring = shape;
  ignoring.has_ignored |= unmixes();
  return memory_for_outline(shape, options()) + Recipe::memory(ignoring);
}

void SpecimenRecipe::label(Job& job) const {
  const Scan scan = within_mask(job, upload(job.queue, job.inputs.image));
  // The outer two voxels are mixed with the air around the specimen, which would pass for pores.
  std::optional<Region> surface;
  if (unmixes()) {
    surface = with_neighbours(with_neighbours(~inside_of(scan)));
    ignore_too(job, scan, *surface);
  }
  FitState state = begin_with_given_classes(job, scan);
  label_by_intensity(job, state);
  measure_classes(job, state);
  make_maps(job, state, [&] {
    FractionMap fractions = FractionMap::by_values(state, options().fit);
    fractions.make_pure(surface.value());
    return fractions;
  });
  finish(job, state);
}

}  // namespace voxseg
