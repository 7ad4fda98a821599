#include "tests/support/loaded.hpp"

#include "core/ops/mask/mask.hpp"

namespace voxseg::test {
namespace {

Demand demand_of(const Voxels& voxels, std::size_t more_voxel_bytes) {
  const Image& image = voxels.image;
  const std::size_t samples =
      std::visit([](const auto& all) { return all.span().size_bytes(); }, image.samples);
  return {image.grid.extent,
          (samples + voxels.beliefs.size() + voxels.priors.size()) / image.labels.size() + 1 +
              more_voxel_bytes};
}

}  // namespace

Loaded::Loaded(Device& device, const Voxels& voxels, std::size_t more_voxel_bytes)
    : host(voxels),
      queue(device.open(demand_of(voxels, more_voxel_bytes), SIZE_MAX)),
      scan(upload(*queue, voxels.image)),
      beliefs(queue->upload(scan.grid.extent, voxels.beliefs)),
      passes(scan, voxels.windows,
             {queue->upload(scan.grid.extent, voxels.priors), voxels.prior_unit}) {}

void Loaded::collect() {
  queue->download(scan.labels, host.image.labels.span());
  queue->download(beliefs, host.beliefs);
}

std::vector<Belief> certain_beliefs(const Image& image, std::size_t classes) {
  std::vector<Belief> beliefs;
  for (std::size_t k = 0; k < classes; ++k) {
    for (const Label label : image.labels) beliefs.push_back(label == k + 1 ? kCertain : 0);
  }
  return beliefs;
}

Patch patch_of(const Image& image) {
  const auto [x, y, z] = image.grid.extent;
  return {
      image.labels.data(),
      {static_cast<std::int32_t>(x), static_cast<std::int32_t>(y), static_cast<std::int32_t>(z)},
      {},
      static_cast<std::uint32_t>(x),
      image.labels.size()};
}

}  // namespace voxseg::test
