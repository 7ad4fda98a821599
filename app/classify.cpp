#include "core/run/classify.hpp"

#include <iostream>

#include "app/class_table.hpp"
#include "app/commands.hpp"
#include "core/run/options/table.hpp"

namespace voxseg::app {

Command classify_command() {
  const auto request = std::make_shared<run::ClassifyRequest>();
  return {"classify",
          "Give each voxel the most likely class of a saved model",
          {"t1.nii.gz t2.nii.gz --model brain.json -o labels.nii.gz"},
          run::classify_options(*request),
          [request](run::Context& context, Console&) {
            const run::Finished finished = run::classify_files(*request, context);
            std::cout << finished.report.value_or(class_table(finished.classes));
            return 0;
          }};
}

}  // namespace voxseg::app
