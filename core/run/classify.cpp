#include "core/run/classify.hpp"

#include "core/base/error.hpp"
#include "core/run/labelling.hpp"

namespace voxseg::run {

Segmentation classify_files(const ClassifyRequest& request, Context& context) {
  DevicePool devices(request.device, 1, context.log);
  Labelling labelling(request, {}, devices, context);
  const Model& model = labelling.model().value();
  Image& image =
      labelling.load(classify_seconds(labelling.subject().geometry().grid.extent.voxels(), model));
  concerning(request.subject.inputs.front(), [&] { count_inside(image); });
  Segmentation result =
      labelling.run([&](Device& device) { return classify(image, model, device); });
  labelling.write_results(result);
  labelling.commit(result, {{"options", {{"classes", model.classes.size()}}}});
  return result;
}

}  // namespace voxseg::run
