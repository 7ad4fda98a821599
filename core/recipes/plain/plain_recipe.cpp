#include "core/recipes/plain/plain_recipe.hpp"

#include "core/ops/mask/mask.hpp"
#include "core/recipes/steps.hpp"

namespace voxseg {

void PlainRecipe::label(Job& job) const {
  FitState state =
      begin_with_given_classes(job, upload(job.queue, job.inputs.image, job.inputs.mask));
  label_by_intensity(job, state);
  measure_classes(job, state);
  make_maps(job, state);
  finish(job, state);
}

}  // namespace voxseg
