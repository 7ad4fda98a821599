#include "cuda/resident_volume.hpp"

namespace voxseg::cuda {
namespace {

/// A smaller copy is all latency.
constexpr std::size_t kLeastCopyBytes = std::size_t{256} << 10;

}  // namespace

ResidentVolume::ResidentVolume(Launcher& launcher, const Voxels& host)
    : launcher_(launcher),
      host_(host),
      pitch_(divide_up(host.extent.x, kCellVoxels) * kCellVoxels),
      tiles_(divide_up(pitch_ * host.extent.rows(), kTileVoxels)) {
  launcher_.select();
  samples_ = std::visit([&](auto samples) { return upload(samples.data(), sizeof(samples[0])); },
                        host.samples);
  labels_ = upload(host.labels.data(), sizeof(Label));
}

SampleType ResidentVolume::sample_type() const {
  return std::holds_alternative<std::span<const float>>(host_.samples) ? SampleType::real
                                                                       : SampleType::code;
}

void ResidentVolume::download_labels() {
  copy_rows({host_.labels.data(), extent().x}, {labels_.get(), pitch_}, extent().x);
}

DeviceMemory<std::uint8_t> ResidentVolume::upload(const void* host, std::size_t voxel_bytes) {
  const std::size_t bytes = tiles_ * kTileVoxels * voxel_bytes;
  auto memory = allocate_on_device<std::uint8_t>(bytes);
  Planner planner = launcher_.planner(kLeastCopyBytes);
  launcher_.run("the clearing of padding", planner, bytes,
                [&](Launcher::Queue& queue, Range chunk) {
                  queue.zero(memory.get() + chunk.begin, chunk.size());
                });
  const std::size_t width = extent().x * voxel_bytes;
  copy_rows({memory.get(), pitch_ * voxel_bytes}, {host, width}, width);
  return memory;
}

void ResidentVolume::copy_rows(Pitched<void> to, Pitched<const void> from, std::size_t width) {
  Planner planner = launcher_.planner(kLeastCopyBytes / std::max<std::size_t>(width, 256));
  launcher_.run("a copy", planner, extent().rows(), [&](Launcher::Queue& queue, Range rows) {
    queue.copy_rows({static_cast<char*>(to.start) + rows.begin * to.pitch, to.pitch},
                    {static_cast<const char*>(from.start) + rows.begin * from.pitch, from.pitch},
                    width, rows.size());
  });
}

}  // namespace voxseg::cuda
