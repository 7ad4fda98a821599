// Groups of options that several commands take.
#pragma once

#include "app/cli/kinds.hpp"
#include "app/commands.hpp"

namespace voxseg::app {

template <class Series>
void add_selection(CLI::App& app, Series& series, io::Selection& selection) {
  app.option_defaults()->group("Input");
  app.add_option("--series", series, "The DICOM series: its ID in the list, or its UID")
      ->allow_extra_args(false)
      ->default_str("")
      ->type_name("ID");
  app.add_option("--volume", selection.volume, "One volume of a 4-D file or series, from 0")
      ->transform(whole_within(0, 1U << 30))
      ->type_name("N");
  app.add_flag("--allow-uneven-slices", selection.allow_uneven_slices,
               "Go on although DICOM slices are missing or unevenly spaced");
}

template <class Count>
void add_classes(CLI::App& app, Count& classes) {
  app.add_option("-k,--classes", classes, "The number of classes, 2 to 255")
      ->transform(whole_within(2, kMaxClasses))
      ->default_str(std::to_string(SegmentOptions{}.classes))
      ->type_name("N");
}

void add_seed(CLI::App& app, std::uint64_t& seed);

/// All of it but the inputs.
void add_subject(CLI::App& app, SubjectRequest& subject);

/// A batch may name several GPUs.
void add_device(CLI::App& app, DeviceRequest& request, bool is_batch = false);

/// What `segment` and `batch` share. In a batch, the further outputs are flags.
void add_segment_options(CLI::App& app, SegmentCommand& command, bool is_batch);

}  // namespace voxseg::app
