#pragma once

#include "core/fit/pipeline.hpp"
#include "core/io/volume_writer.hpp"
#include "core/run/subject.hpp"

namespace voxseg::run {

/// Writes a subject's maps as their volumes come, in the order in which it was loaded.
class MapFiles {
 public:
  MapFiles(const std::map<Map, io::Path>& paths, const Subject& subject,
           io::PendingOutputs& outputs)
      : paths_(paths), subject_(subject), outputs_(outputs) {}

  /// A map begins anew with its first volume, as when a job starts again on another device.
  void take(MapPart part);

  /// For each class, if the slices are uneven and there are fractions.
  [[nodiscard]] const std::vector<double>& uneven_fraction_ml() const { return fraction_ml_; }

 private:
  const std::map<Map, io::Path>& paths_;
  const Subject& subject_;
  io::PendingOutputs& outputs_;
  std::optional<io::VolumeWriter> writer_;
  std::vector<double> fraction_ml_;
};

}  // namespace voxseg::run
