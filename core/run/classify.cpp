#include "core/run/classify.hpp"

#include "core/base/error.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/recipes/plain/classify.hpp"
#include "core/run/options/idle.hpp"

namespace voxseg::run {

Finished classify_files(const ClassifyRequest& request, Context& context) {
  if (request.subject.wants_body()) {
    throw Error(Fault::usage, "--mask", "classify does not look for a body",
                "Give the file that 'segment --mask body --mask-out FILE' writes");
  }
  DevicePool devices(request.device, 1, context.log);
  Labelling labelling(request, VoxelOrder::stored, devices, context);
  const Model& model = labelling.model().value();
  Image& image =
      labelling.load(classify_seconds(labelling.subject().geometry().grid.extent.voxels(), model));
  Segmentation result =
      labelling.run(demand_to_classify(image, model), [&](Queue& queue, StageLog stages) {
        return classify(upload(queue, image, labelling.mask()), image, model,
                        request.preview.has_value(), std::move(stages));
      });
  warn_of_idle_options(request, labelling.subject(), context);
  labelling.write_results(result);
  return labelling.finish(result, {{"options", {{"classes", model.classes.size()}}}});
}

}  // namespace voxseg::run
