#include "cuda/device_volume.hpp"

#include <algorithm>
#include <future>

namespace voxseg::cuda {

DeviceVolume::DeviceVolume(Launcher& launcher, Launcher& copier, Allowance& allowance, Voxels host)
    : copier_(copier),
      host_(std::move(host)),
      pitch_(divide_up(extent().x, kCellVoxels) * kCellVoxels) {
  std::visit([&](auto samples) { samples_.host = {samples, extent()}; }, host_.samples);
  labels_ = {{host_.labels, extent()}, samples_.slot_end()};
  beliefs_ = {{host_.beliefs, extent()}, labels_.slot_end()};
  priors_ = {{host_.priors.codes, extent()}, beliefs_.slot_end()};

  plan_slabs(allowance.bytes(launcher.free_bytes()));
  const std::size_t bytes = std::min<std::size_t>(slabs_.size(), 2) * plane_ * voxel_bytes();
  allowance.note_plan(bytes);
  launcher.record().slabs = std::max(launcher.record().slabs, slabs_.size());
  slots_ = copier_.allocate<char>(bytes);
  if (slabs_.size() == 1) upload(0, Use::sweep);
}

std::size_t DeviceVolume::padded_voxels(std::size_t rows) const {
  return divide_up(rows * pitch_, kTileVoxels) * kTileVoxels;
}

void DeviceVolume::plan_slabs(std::size_t allowed_bytes) {
  const std::size_t voxels = allowed_bytes / voxel_bytes();
  const bool fits = padded_voxels(extent().rows()) <= voxels;
  slabs_ = cut_into_slabs(extent(),
                          fits ? extent().rows() : voxels / 2 / kTileVoxels * kTileVoxels / pitch_);
  if (slabs_.empty()) throw too_little_memory(allowed_bytes);
  for (const Box& slab : slabs_)
    plane_ = std::max(plane_, padded_voxels(with_halo(slab, extent()).rows()));
}

SampleType DeviceVolume::sample_type() const {
  return samples_.host.voxel_bytes == sizeof(float) ? SampleType::real : SampleType::code;
}

char* DeviceVolume::start_of(const Planes& planes, std::size_t index) const {
  return slots_.get() + (index % 2 * voxel_bytes() + planes.slot_offset) * plane_;
}

HeldSlab DeviceVolume::held_slab(std::size_t index, Use use) const {
  const Box own = slabs_[index];
  const Box held = use == Use::sweep ? with_halo(own, extent()) : own;
  HeldSlab slab{{start_of(samples_, index),
                 reinterpret_cast<Label*>(start_of(labels_, index)),
                 reinterpret_cast<Belief*>(start_of(beliefs_, index)),
                 has_priors() ? reinterpret_cast<PriorCode*>(start_of(priors_, index)) : nullptr,
                 host_.priors.unit,
                 plane_,
                 {}},
                own,
                held,
                padded_voxels(held.rows()) / kTileVoxels};
  std::ranges::copy(host_.windows, std::begin(slab.voxels.windows));
  return slab;
}

void DeviceVolume::transfer(const Planes& planes, std::size_t index, Use use, Direction direction) {
  const HeldSlab slab = held_slab(index, use);
  const bool with_neighbours =
      direction == Direction::to_gpu && (&planes == &labels_ || &planes == &beliefs_);
  copy_box(copier_, planes.host, {start_of(planes, index), pitch_, plane_, slab.held},
           with_neighbours ? slab.held : slab.own, direction);
}

void DeviceVolume::upload(std::size_t index, Use use) {
  transfer(samples_, index, use, Direction::to_gpu);
  transfer(priors_, index, use, Direction::to_gpu);
  transfer(labels_, index, use, Direction::to_gpu);
  if (use == Use::sweep) transfer(beliefs_, index, use, Direction::to_gpu);
  // A longer slab may have left labels in what is now the last tile's padding.
  const HeldSlab slab = held_slab(index, use);
  const std::size_t end = slab.held.rows() * pitch_;
  copier_.zero(slab.voxels.labels + end, slab.tiles * kTileVoxels - end);
}

void DeviceVolume::download(std::size_t index, Use use) {
  if (use != Use::read) transfer(labels_, index, use, Direction::to_host);
  if (use == Use::sweep) transfer(beliefs_, index, use, Direction::to_host);
}

void DeviceVolume::for_slabs(Use use, const std::function<void(const HeldSlab&)>& work) {
  if (slabs_.size() == 1) return work(held_slab(0, use));
  upload(0, use);
  for (std::size_t index = 0; index < slabs_.size(); ++index) {
    auto copying = std::async(std::launch::async, [&] {
      if (index > 0) download(index - 1, use);
      if (index + 1 < slabs_.size()) upload(index + 1, use);
    });
    work(held_slab(index, use));
    copying.get();
  }
  download(slabs_.size() - 1, use);
}

void DeviceVolume::collect_labels() {
  if (slabs_.size() == 1) download(0, Use::relabel);
}

}  // namespace voxseg::cuda
