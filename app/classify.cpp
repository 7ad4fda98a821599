#include "app/labelling.hpp"
#include "core/error.hpp"

namespace voxseg::app {

void run(const ClassifyCommand& command, Context& context) {
  Labelling labelling(command, std::nullopt, context);
  const Model& model = labelling.model().value();
  Image& image =
      labelling.load(classify_seconds(labelling.subject().geometry().grid.extent.voxels(), model));
  concerning(command.subject.inputs.front(), [&] { count_inside(image); });
  labelling.finish([&](Device& device) { return classify(image, model, device); },
                   {{"classes", model.classes.size()}});
}

}  // namespace voxseg::app
