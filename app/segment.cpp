#include "core/run/segment.hpp"

#include <iostream>

#include "app/class_table.hpp"
#include "app/commands.hpp"
#include "core/run/options/table.hpp"

namespace voxseg::app {
namespace {

run::Finished segment_with_progress(const run::SegmentRequest& request, run::Context& context,
                                    Console& console) {
  std::optional<Progress> progress;
  return run::segment_files(request, context, [&](int done, int expected) {
    if (done == expected) return progress.reset();
    if (!progress) progress.emplace(console, "sweeps");
    progress->update(static_cast<std::size_t>(done), static_cast<std::size_t>(expected), 1);
  });
}

}  // namespace

Command segment_command() {
  const auto request = std::make_shared<run::SegmentRequest>();
  return {"segment",
          "Fit classes to a volume, and label its voxels",
          {"t1.nii.gz --preset brain -o labels.nii.gz --preview labels.png",
           "dicom-folder --preset ct -o labels.nii.gz",
           "t1.nii.gz t2.nii.gz --mask brain.nii.gz -k 4 -o labels.nii.gz"},
          run::segment_options(*request),
          [request](run::Context& context, Console& console) {
            const run::Finished finished = segment_with_progress(*request, context, console);
            std::cout << finished.report.value_or(class_table(finished.classes));
            return 0;
          }};
}

}  // namespace voxseg::app
