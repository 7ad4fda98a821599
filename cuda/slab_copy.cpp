#include "cuda/slab_copy.hpp"

namespace voxseg::cuda {

void copy_box(Launcher& launcher, const HostVolumes& host, const SlabVolumes& slab, const Box& box,
              Direction direction) {
  const Extent extent = host.extent;
  const Box held = slab.held;
  const std::size_t width = extent.x * host.voxel_bytes;
  const std::size_t pitch = slab.pitch * host.voxel_bytes;
  // Whole slices follow one another on both sides, so they go in one copy.
  const std::size_t slices = box.y.size() == extent.y ? box.z.size() : 1;
  for (std::size_t volume = 0; volume < host.count; ++volume) {
    for (std::size_t z = box.z.begin; z < box.z.end; z += slices) {
      char* on_host = host.start + ((volume * extent.z + z) * extent.y + box.y.begin) * width;
      char* on_gpu = slab.start + volume * slab.plane * host.voxel_bytes +
                     ((z - held.z.begin) * held.y.size() + box.y.begin - held.y.begin) * pitch;
      if (direction == Direction::to_gpu) {
        launcher.copy_rows({on_gpu, pitch}, {on_host, width}, width, slices * box.y.size());
      } else {
        launcher.copy_rows({on_host, width}, {on_gpu, pitch}, width, slices * box.y.size());
      }
    }
  }
}

}  // namespace voxseg::cuda
