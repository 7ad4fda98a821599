#include "core/device/queue.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/error.hpp"

namespace voxseg {
namespace {

std::size_t pitch_of(const Extent& extent) {
  return divide_up(extent.x, kCellVoxels) * kCellVoxels;
}

std::size_t plane_of(const Extent& extent, std::size_t rows) {
  return divide_up(rows * pitch_of(extent), kTileVoxels) * kTileVoxels;
}

/// Each once, with the labels first.
std::vector<Operand> operands_of(const Footprint& footprint) {
  std::vector<Operand> all{{footprint.labels, footprint.reads_labels, false}};
  for (const Operand& operand : footprint.operands) {
    const auto same = std::ranges::find_if(
        all, [&](const Operand& other) { return other.volume.is(operand.volume); });
    if (same != all.end()) {
      same->is_read |= operand.is_read;
      same->is_written |= operand.is_written;
    } else if (operand.volume.count() > 0) {
      all.push_back(operand);
    }
  }
  return all;
}

std::size_t bit_row_bytes(const Extent& extent) {
  return row_words(extent.x) * sizeof(Word);
}

/// Of so many rows, whose planes have so many voxels.
std::size_t bytes_of(const AnyVolume& volume, std::size_t rows, std::size_t plane) {
  return volume.voxel_bytes() == 0 ? rows * bit_row_bytes(volume.extent())
                                   : volume.count() * plane * volume.voxel_bytes();
}

/// Rounded up.
std::size_t voxel_bytes_of(const std::vector<Operand>& operands) {
  const std::size_t pitch = pitch_of(operands.front().volume.extent());
  std::size_t row_bytes = 0;
  for (const Operand& operand : operands) row_bytes += bytes_of(operand.volume, 1, pitch);
  return divide_up(row_bytes, pitch);
}

/// Whole volumes on the host, and their rows `held` on a GPU.
struct Pair {
  const AnyVolume& shape;
  char* on_host;
  char* on_gpu;
  Box held;

  void copy_bits(Stream& stream, std::size_t host_row, std::size_t gpu_row, std::size_t rows,
                 Direction direction) const {
    const std::size_t bytes = bit_row_bytes(shape.extent());
    char* host = on_host + host_row * bytes;
    char* gpu = on_gpu + gpu_row * bytes;
    const bool is_up = direction == Direction::to_gpu;
    stream.copy(is_up ? gpu : host, is_up ? host : gpu, rows * bytes, direction);
  }

  void copy(Stream& stream, const Box& box, Direction direction) const {
    const Extent extent = shape.extent();
    const std::size_t bytes = shape.voxel_bytes();
    const std::size_t pitch = pitch_of(extent);
    // A stream moves wider voxels as several words.
    const std::size_t words = divide_up(bytes, sizeof(std::uint32_t));
    // Whole slices follow one another on both sides, so they go in one copy.
    const std::size_t slices = box.y.size() == extent.y ? box.z.size() : 1;
    for (std::size_t volume = 0; volume < shape.count(); ++volume) {
      for (std::size_t z = box.z.begin; z < box.z.end; z += slices) {
        const std::size_t host_row = (volume * extent.z + z) * extent.y + box.y.begin;
        const std::size_t gpu_row = (z - held.z.begin) * held.y.size() + box.y.begin - held.y.begin;
        if (bytes == 0) {
          copy_bits(stream, host_row, gpu_row, slices * box.y.size(), direction);
          continue;
        }
        stream.copy({on_host + host_row * extent.x * bytes,
                     on_gpu + (volume * plane_of(extent, held.rows()) + gpu_row * pitch) * bytes,
                     slices * box.y.size(), extent.x * words, pitch * words, bytes / words},
                    direction);
      }
    }
  }
};

Error does_not_fit(std::size_t bytes) {
  return {Fault::device, "",
          "not even the smallest part of the data fits in " + std::to_string(bytes) +
              " bytes of GPU memory",
          "Raise --max-device-memory, free some GPU memory, or use --device cpu"};
}

Site site_at(std::size_t x, std::size_t y, std::size_t z) {
  return {static_cast<std::int32_t>(x), static_cast<std::int32_t>(y), static_cast<std::int32_t>(z)};
}

}  // namespace

std::size_t Demand::held_bytes() const {
  return plane_of(extent, extent.rows()) * voxel_bytes + table_bytes;
}

Queue::Queue(cpu::InstructionSet instructions) : instructions_(instructions) {}

Queue::Queue(std::string device, std::unique_ptr<Stream> stream, const Demand& demand,
             std::size_t allowed_bytes)
    : device_(std::move(device)),
      stream_(std::move(stream)),
      instructions_(cpu::supported_instruction_sets().back()),
      allowed_bytes_(allowed_bytes),
      is_resident_(demand.held_bytes() + std::min(demand.scratch_bytes, allowed_bytes / 2) <=
                   allowed_bytes),
      most_slabs_(1) {}

void Queue::wait() {
  if (stream_) stream_->wait();
}

Usage Queue::usage() const {
  Usage usage = stream_ ? stream_->usage() : Usage{};
  usage.slabs = most_slabs_;
  return usage;
}

AnyVolume Queue::hold(const Extent& extent, std::size_t voxel_bytes, std::size_t count,
                      char* given) {
  AnyVolume volume;
  volume.extent_ = extent;
  volume.voxel_bytes_ = voxel_bytes;
  volume.count_ = count;
  volume.is_made_ = given == nullptr;
  volume.plane_ = is_resident_ ? plane_of(extent, extent.rows()) : extent.voxels();
  if (count == 0) return volume;
  voxel_bytes_ += count * voxel_bytes;
  peak_voxel_bytes_ = std::max(peak_voxel_bytes_, voxel_bytes_);
  volume.storage_.reset(new AnyVolume::Storage, [=, this](AnyVolume::Storage* storage) {
    voxel_bytes_ -= count * voxel_bytes;
    if (storage->on_host.size() > 0 && freed_.size() < freed_.capacity())
      freed_.push_back(std::move(storage->on_host));
    delete storage;
  });
  const std::size_t bytes = bytes_of(volume, extent.rows(), volume.plane_);
  if (!is_resident_) {
    if (given == nullptr) volume.storage_->on_host = host_buffer(bytes);
    volume.data_ = given != nullptr ? given : volume.storage_->on_host.data();
    return volume;
  }
  volume.storage_->on_gpu = stream_->allocate(bytes);
  volume.data_ = volume.storage_->on_gpu.get();
  const bool is_overwritten = given != nullptr && volume.plane_ == extent.voxels();
  if (voxel_bytes > 0 && !is_overwritten) stream_->clear(volume.data_, bytes);
  if (given != nullptr)
    Pair{volume, given, volume.data_, whole(extent)}.copy(*stream_, whole(extent),
                                                          Direction::to_gpu);
  return volume;
}

Buffer<char> Queue::host_buffer(std::size_t bytes) {
  constexpr std::size_t kMostFreed = 8;
  freed_.reserve(kMostFreed);
  const auto same = std::ranges::find(freed_, bytes, &Buffer<char>::size);
  if (same == freed_.end()) {
    // So keeping them adds nothing to the most that volumes hold.
    freed_.clear();
    return Buffer<char>(bytes);
  }
  Buffer<char> buffer = std::move(*same);
  freed_.erase(same);
  return buffer;
}

std::shared_ptr<void> Queue::hold_table(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  if (!stream_) return {allocate_bulk(bytes), std::free};
  if (bytes > room()) throw does_not_fit(allowed_bytes_);
  const std::shared_ptr<char> memory = stream_->allocate(bytes);
  table_bytes_ += bytes;
  return {memory.get(), [this, bytes, memory](void* /*kept*/) { table_bytes_ -= bytes; }};
}

void Queue::clear(void* memory, std::size_t bytes) {
  if (stream_) return stream_->clear(memory, bytes);
  std::memset(memory, 0, bytes);
}

void Queue::copy(void* to, const void* from, std::size_t bytes, Direction direction) {
  if (bytes == 0) return;
  if (stream_) return stream_->copy(to, from, bytes, direction);
  std::memcpy(to, from, bytes);
}

std::vector<std::int64_t> Queue::run_on_tables(std::size_t counters,
                                               const std::function<void(const Slab&)>& form) {
  throw_if_stopped();
  std::vector<std::int64_t> counts(counters);
  Slab slab;
  slab.stream = stream_.get();
  slab.instructions = instructions_;
  slab.counters = stream_ ? stream_->counters(counters) : counts.data();
  form(slab);
  if (stream_) stream_->finish(counts);
  return counts;
}

void Queue::fetch(const AnyVolume& volume, char* into) {
  if (volume.count() == 0) return;
  const Box all = whole(volume.extent());
  if (is_resident_)
    return Pair{volume, into, volume.data_, all}.copy(*stream_, all, Direction::to_host);
  if (into != volume.data_)
    std::memcpy(into, volume.data_, volume.count() * volume.plane_ * volume.voxel_bytes());
}

Buffer<char> Queue::take_bytes(const AnyVolume& volume) {
  if (volume.count() == 0) return {};
  if (!is_resident_) return std::move(volume.storage_->on_host);
  Buffer<char> bytes(volume.count() * volume.extent().voxels() * volume.voxel_bytes());
  map_in_parallel(bytes.span());
  fetch(volume, bytes.data());
  return bytes;
}

bool Queue::is_streamed(const Footprint& footprint) const {
  return stream_ && !is_resident_ && !footprint.is_sparse;
}

std::vector<Box> Queue::slabs_for(const Footprint& footprint) const {
  const Extent extent = footprint.labels.extent();
  if (!is_streamed(footprint)) return {whole(extent)};
  const std::size_t bytes = room() - std::min(footprint.scratch_bytes, room() / 2);
  const std::size_t voxels = bytes / voxel_bytes_of(operands_of(footprint));
  std::vector<Box> slabs = cut_into_slabs(
      extent, voxels / kTileVoxels * kTileVoxels / pitch_of(extent), footprint.reach);
  if (slabs.empty()) throw does_not_fit(allowed_bytes_);
  return slabs;
}

void Queue::run_slab(const Footprint& footprint, const Box& own, std::int64_t* counters,
                     const std::function<void(const Slab&)>& form) {
  throw_if_stopped();
  const std::vector<Operand> operands = operands_of(footprint);
  const bool streams = is_streamed(footprint);
  Slab slab;
  slab.stream = is_resident_ || streams ? stream_.get() : nullptr;
  slab.instructions = instructions_;
  slab.extent = footprint.labels.extent();
  slab.own = own;
  slab.held = with_halo(own, slab.extent, footprint.reach);
  slab.domain = footprint.domain;
  slab.counters = counters;
  const std::size_t plane =
      slab.stream != nullptr ? plane_of(slab.extent, slab.held.rows()) : slab.extent.voxels();
  const std::size_t used = plane * (streams ? voxel_bytes_of(operands) : voxel_bytes_);
  slab.spare_bytes = room() - std::min(used, room());
  for (const auto& [volume, is_read, is_written] : operands) {
    char* address = volume.data_;
    if (streams) {
      address = slab.zeros<char>(bytes_of(volume, slab.held.rows(), plane));
      if (is_read)
        Pair{volume, volume.data_, address, slab.held}.copy(*stream_, slab.held, Direction::to_gpu);
    }
    slab.addresses_.emplace_back(&volume, address);
  }
  slab.patch = {
      slab[footprint.labels], site_at(slab.extent.x, slab.held.y.size(), slab.held.z.size()),
      site_at(0, slab.held.y.begin, slab.held.z.begin),
      static_cast<std::uint32_t>(slab.stream != nullptr ? pitch_of(slab.extent) : slab.extent.x),
      plane};
  form(slab);
  for (const auto& [volume, is_read, is_written] : operands) {
    if (!streams || !is_written) continue;
    Pair{volume, volume.data_, static_cast<char*>(slab[volume]), slab.held}.copy(
        *stream_, own, Direction::to_host);
  }
}

std::vector<std::int64_t> Queue::run(const Footprint& footprint,
                                     const std::function<void(const Slab&)>& form) {
  const std::vector<Box> slabs = slabs_for(footprint);
  const bool uses_gpu = is_resident_ || is_streamed(footprint);
  std::vector<std::int64_t> counts(footprint.counters);
  std::int64_t* counters = uses_gpu ? stream_->counters(counts.size()) : counts.data();
  for (const Box& own : slabs) run_slab(footprint, own, counters, form);
  if (!uses_gpu) return counts;
  most_slabs_ = std::max(most_slabs_, slabs.size());
  stream_->finish(counts);
  return counts;
}

}  // namespace voxseg
