#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "core/backend.hpp"
#include "core/schedule/slabs.hpp"
#include "cuda/allowance.hpp"
#include "cuda/slab_copy.hpp"

namespace voxseg::cuda {

/// A slab as the GPU holds it, with rows and tail padded as cuda/kernels.hpp says.
struct HeldSlab {
  DeviceVoxels voxels;
  /// The rows to work on, and those that are there.
  Box own;
  Box held;
  std::size_t tiles;
};

/// A volume on the GPU. If it fits it stays there. If not, it stays on the host, and each pass
/// streams its slabs through two slots: one is worked on while `copier` empties and fills the
/// other.
class DeviceVolume {
 public:
  /// What a pass does with the labels. A sweep also needs the halo and the beliefs.
  enum class Use { read, relabel, sweep };

  DeviceVolume(Launcher& launcher, Launcher& copier, Allowance& allowance, Voxels host);

  [[nodiscard]] const Extent& extent() const { return host_.extent; }
  [[nodiscard]] std::size_t pitch() const { return pitch_; }
  [[nodiscard]] const std::vector<Box>& slabs() const { return slabs_; }
  [[nodiscard]] SampleType sample_type() const;
  [[nodiscard]] bool has_priors() const { return priors_.host.count > 0; }

  void for_slabs(Use use, const std::function<void(const HeldSlab&)>& work);

  void collect_labels();

 private:
  /// The arrays of one kind, which follow one another in a slot.
  struct Planes {
    HostVolumes host;
    /// In planes of one byte a voxel.
    std::size_t slot_offset = 0;

    [[nodiscard]] std::size_t slot_end() const {
      return slot_offset + host.count * host.voxel_bytes;
    }
  };

  void plan_slabs(std::size_t allowed_bytes);
  [[nodiscard]] std::size_t voxel_bytes() const { return priors_.slot_end(); }
  [[nodiscard]] std::size_t padded_voxels(std::size_t rows) const;
  [[nodiscard]] char* start_of(const Planes& planes, std::size_t index) const;
  [[nodiscard]] HeldSlab held_slab(std::size_t index, Use use) const;
  void transfer(const Planes& planes, std::size_t index, Use use, Direction direction);
  void upload(std::size_t index, Use use);
  void download(std::size_t index, Use use);

  Launcher& copier_;
  Voxels host_;
  std::size_t pitch_;
  Planes samples_{};
  Planes labels_{};
  Planes beliefs_{};
  Planes priors_{};
  std::vector<Box> slabs_;
  /// Voxels in each of a slot's planes.
  std::size_t plane_ = 0;
  DeviceMemory<char> slots_;
};

}  // namespace voxseg::cuda
