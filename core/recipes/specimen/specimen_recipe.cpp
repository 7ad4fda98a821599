#include "core/recipes/specimen/specimen_recipe.hpp"

#include "core/ops/mask/mask.hpp"
#include "core/recipes/specimen/outline.hpp"
#include "core/recipes/steps.hpp"

namespace voxseg {
namespace {

/// The voxels that are ignored, and the region too, unless that would leave nothing to fit.
Volume<Label> ignoring_too(const Volume<Label>& ignored, const Region& more) {
  const Scan& scan = more.scan();
  const Region all = ignored.count() > 0 ? more | select(scan, ignored, 1, kMaxClasses) : more;
  const Region fitted = inside_of(scan) - all;
  if (voxels_in(fitted) == 0) return ignored;
  Volume<Label> marks = with_own_labels(scan).labels;
  paint(fitted, kOutside, marks);
  return marks;
}

/// The outer two voxels are mixed with the air around the specimen, which would pass for pores.
Region mixed_surface(const Scan& scan) {
  return with_neighbours(with_neighbours(~inside_of(scan)));
}

}  // namespace

MemoryNeed SpecimenRecipe::memory(const JobShape& shape) const {
  JobShape ignoring = shape;
  ignoring.has_ignored |= unmixes();
  return memory_for_outline(shape, options()) + Recipe::memory(ignoring);
}

void SpecimenRecipe::label(Job& job) const {
  const Scan scan = within_mask(job, upload(job.queue, job.inputs.image));
  const bool has_pure_classes = options().fit.partial_volume;
  if (has_pure_classes) job.ignored = ignoring_too(job.ignored, mixed_surface(scan));
  FitState state = begin_with_given_classes(job, scan);
  label_by_intensity(job, state);
  measure_classes(job, state);
  make_maps(job, state, [&] {
    // Only a copy leaves the surface out, so that asking for fractions changes no label.
    const Region surface = mixed_surface(scan);
    FitState inner = state;
    if (!has_pure_classes) inner.ignored = ignoring_too(job.ignored, surface);
    FractionMap fractions = FractionMap::by_values(inner, options().fit);
    fractions.make_pure(surface);
    return fractions;
  });
  finish(job, state);
}

}  // namespace voxseg
