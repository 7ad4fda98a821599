#include "app/labelling.hpp"
#include "core/error.hpp"

namespace voxseg::app {

void run(const ClassifyCommand& command, Context& context) {
  Labelling labelling(command, {}, context);
  const Model& model = labelling.model().value();
  Image& image =
      labelling.load(classify_seconds(labelling.subject().geometry().grid.extent.voxels(), model));
  concerning(command.subject.inputs.front(), [&] { count_inside(image); });
  Segmentation result =
      labelling.run([&](Device& device) { return classify(image, model, device); });
  labelling.write(result, {{"options", {{"classes", model.classes.size()}}}});
}

}  // namespace voxseg::app
