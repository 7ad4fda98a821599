#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/base/image.hpp"
#include "core/device/queue.hpp"

namespace voxseg {

/// An Image on a device. Copies share the voxels, until one is given other volumes.
struct Scan {
  Queue* queue;
  Grid grid;
  std::vector<Calibration> calibrations;
  /// 16-bit codes or floats; a volume for each channel.
  AnyVolume samples;
  /// No operation but masking changes which are kOutside.
  Volume<Label> labels;
  std::shared_ptr<const Domain> domain;

  [[nodiscard]] std::size_t channels() const { return calibrations.size(); }
  [[nodiscard]] bool has_floats() const { return samples.voxel_bytes() == sizeof(float); }

  /// As if it had no other.
  [[nodiscard]] Scan channel(std::size_t index) const {
    return {queue, grid, {calibrations[index]}, samples.part(index), labels, domain};
  }

  /// More volumes on its grid.
  template <class T>
  [[nodiscard]] Volume<T> make(std::size_t count = 1) const {
    return queue->make<T>(grid.extent, count);
  }

  [[nodiscard]] Footprint footprint(std::vector<Operand> operands, std::size_t reach = 0,
                                    std::size_t counters = 0) const {
    return {labels, domain.get(), std::move(operands), reach, counters};
  }

  /// For an operation that reads the samples. There is a window for each channel.
  [[nodiscard]] ClampedSamples clamped(const Slab& slab, std::span<const Window> windows) const {
    ClampedSamples all{
        slab.samples(samples), static_cast<std::uint32_t>(channels()), slab.patch.plane, {}};
    std::ranges::copy(windows, std::begin(all.windows));
    return all;
  }
};

}  // namespace voxseg
