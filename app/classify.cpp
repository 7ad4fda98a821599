#include <iostream>

#include "app/labelling.hpp"
#include "app/report.hpp"
#include "core/base/error.hpp"

namespace voxseg::app {

void run(const ClassifyCommand& command, Context& context) {
  DevicePool devices(command.device, 1, context.log);
  Labelling labelling(command, {}, devices, context);
  const Model& model = labelling.model().value();
  Image& image =
      labelling.load(classify_seconds(labelling.subject().geometry().grid.extent.voxels(), model));
  concerning(command.subject.inputs.front(), [&] { count_inside(image); });
  Segmentation result =
      labelling.run([&](Device& device) { return classify(image, model, device); });
  labelling.write_results(result);
  labelling.commit(result, {{"options", {{"classes", model.classes.size()}}}});
  std::cout << class_table(result.classes);
}

}  // namespace voxseg::app
