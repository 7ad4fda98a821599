// Registers a subject's further inputs to its first, on the job's devices, and judges the fits.
#pragma once

#include <optional>

#include "core/io/header.hpp"
#include "core/io/stored_voxels.hpp"
#include "core/model/stage_log.hpp"
#include "core/registration/image_registration.hpp"
#include "core/run/device_pool.hpp"

namespace voxseg::run {

class ChannelAligner {
 public:
  /// The devices must have been started before it is used. All must outlive it.
  ChannelAligner(DevicePool& devices, StageLog& stages, Context& context)
      : devices_(devices), stages_(stages), context_(context) {}

  /// About how long one CPU thread would take to align an input onto so many voxels.
  static double cpu_seconds(std::size_t voxels);

  /// The channel to which the others are aligned.
  void set_first(const io::Channel& channel, const io::Geometry& geometry);

  struct Aligned {
    io::StoredVoxels voxels;
    /// From the first input's millimetres to this one's.
    Affine map;
  };

  /// An input's channels all move as its first does. `zeros` says whether those are data to
  /// interpolate. Throws an input error if the registration has failed.
  Aligned align(const io::StoredVoxels& stored, const io::Geometry& geometry, const Grid& onto,
                io::Zeros zeros, const std::string& role);

  /// Whether a channel of the image has moved against its first. If so, it warns that the input is
  /// to be aligned.
  bool finds_motion(const Image& image, std::size_t channel, const std::string& role);

  /// What it has asked of GPUs.
  [[nodiscard]] const Usage& usage() const { return usage_; }

 private:
  void run(const char* stage, const Demand& demand, const std::function<void(Queue&)>& job);

  DevicePool& devices_;
  StageLog& stages_;
  Context& context_;
  std::optional<ImagePyramid> first_;
  Usage usage_;
};

}  // namespace voxseg::run
