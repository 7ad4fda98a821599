#pragma once

#include <cstddef>

#include "core/backend.hpp"
#include "cuda/launcher.hpp"

namespace voxseg::cuda {

/// A volume's samples and labels in GPU memory, with rows and tail padded as cuda/kernels.hpp says.
class ResidentVolume {
 public:
  ResidentVolume(Launcher& launcher, const Voxels& host);

  [[nodiscard]] const Extent& extent() const { return host_.extent; }
  [[nodiscard]] std::size_t pitch() const { return pitch_; }
  [[nodiscard]] std::size_t tiles() const { return tiles_; }
  [[nodiscard]] SampleType sample_type() const;
  [[nodiscard]] DeviceVoxels voxels() const {
    return {samples_.get(), labels_.get(), host_.window};
  }

  void download_labels();

 private:
  DeviceMemory<std::uint8_t> upload(const void* host, std::size_t voxel_bytes);
  void copy_rows(Pitched<void> to, Pitched<const void> from, std::size_t width);

  Launcher& launcher_;
  Voxels host_;
  std::size_t pitch_;
  std::size_t tiles_;
  DeviceMemory<std::uint8_t> samples_;
  DeviceMemory<Label> labels_;
};

}  // namespace voxseg::cuda
