// Takes a stencil's volumes through the GPU, in as many slabs as its memory needs.
#include <algorithm>

#include "cuda/gpu_backend.hpp"
#include "cuda/slab_copy.hpp"

namespace voxseg::cuda {
namespace {

/// Volumes of one kind, and room on the GPU for a slab of each.
class HeldVolumes {
 public:
  HeldVolumes(Launcher& launcher, const HostVolumes& host, std::size_t plane)
      : launcher_(launcher), host_(host), plane_(plane) {
    if (host.count > 0) memory_ = launcher.allocate<char>(host.count * plane * host.voxel_bytes);
  }

  /// Null if there are none.
  template <class T>
  [[nodiscard]] T* get() const {
    return reinterpret_cast<T*>(memory_.get());
  }
  void copy(const Box& held, const Box& box, Direction direction) const {
    copy_box(launcher_, host_, {memory_.get(), host_.extent.x, plane_, held}, box, direction);
  }

 private:
  Launcher& launcher_;
  HostVolumes host_;
  std::size_t plane_;
  DeviceMemory<char> memory_;
};

Site site_of(std::size_t x, std::size_t y, std::size_t z) {
  return {static_cast<std::int32_t>(x), static_cast<std::int32_t>(y), static_cast<std::int32_t>(z)};
}

template <class Own>
void apply_in_slabs(Launcher& launcher, Allowance& allowance, const Own& stencil,
                    const StencilData& data) {
  using Result = typename Own::Result;
  const Extent extent = data.extent;
  const std::span host_results(reinterpret_cast<Result*>(data.results.data()),
                               data.results.size() / sizeof(Result));
  const std::size_t voxel_bytes =
      (data.samples.size_bytes() + data.labels.size() + data.marks.size() + data.results.size()) /
      extent.voxels();
  const std::size_t allowed = allowance.bytes(launcher.free_bytes());
  const std::vector<Box> slabs =
      cut_into_slabs(extent, allowed / voxel_bytes / extent.x, Own::kReach);
  if (slabs.empty()) throw too_little_memory(allowed);
  std::size_t plane = 0;
  for (const Box& slab : slabs)
    plane = std::max(plane, with_halo(slab, extent, Own::kReach).rows() * extent.x);
  allowance.note_plan(plane * voxel_bytes);
  launcher.record().slabs = std::max(launcher.record().slabs, slabs.size());

  const HeldVolumes samples(launcher, {data.samples, extent}, plane);
  const HeldVolumes labels(launcher, {data.labels, extent}, plane);
  const HeldVolumes marks(launcher, {data.marks, extent}, plane);
  const HeldVolumes results(launcher, {host_results, extent}, plane);
  const auto table = launcher.allocate<float>(std::max<std::size_t>(data.table.size(), 1));
  launcher.copy(table.get(), data.table.data(), data.table.size_bytes());

  const auto kernel = stencil_kernel<Own>();
  const std::size_t resident_blocks = launcher.resident_blocks(kernel.entry, 0);
  Planner planner = launcher.planner(launcher.multiprocessors() * kBlockThreads);
  for (const Box& own : slabs) {
    const Box held = with_halo(own, extent, Own::kReach);
    for (const HeldVolumes* input : {&samples, &labels, &marks})
      input->copy(held, held, Direction::to_gpu);
    StencilArguments<Own> arguments{
        .patch = {samples.get<float>(), labels.get<Label>(), marks.get<std::uint8_t>(),
                  results.get<Result>(), table.get(), plane,
                  site_of(extent.x, held.y.size(), held.z.size()),
                  site_of(0, held.y.begin, held.z.begin)},
        .own_corner = site_of(0, own.y.begin - held.y.begin, own.z.begin - held.z.begin),
        .own_height = static_cast<std::uint32_t>(own.y.size()),
        .first_voxel = 0,
        .end_voxel = 0,
        .stencil = stencil};
    launcher.run(
        kernel.name, planner, own.rows() * extent.x, [&](Launcher::Queue& queue, Range chunk) {
          arguments.first_voxel = chunk.begin;
          arguments.end_voxel = chunk.end;
          queue.launch(kernel, std::min(divide_up(chunk.size(), kBlockThreads), resident_blocks),
                       arguments);
        });
    results.copy(held, own, Direction::to_host);
  }
}

}  // namespace

void apply(Launcher& launcher, Allowance& allowance, const Stencil& stencil,
           const StencilData& data) {
  std::visit([&](const auto& own) { apply_in_slabs(launcher, allowance, own, data); }, stencil);
}

}  // namespace voxseg::cuda
