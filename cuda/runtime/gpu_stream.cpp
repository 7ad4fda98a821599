#include "cuda/runtime/gpu_stream.hpp"

#include <algorithm>
#include <cstring>

#include "core/device/packing.hpp"

namespace voxseg::cuda {
namespace {

/// For the kernels of cuda/runtime/transfers.hpp.
Load load_of(const GpuContext& gpu, std::size_t items) {
  constexpr double kSteps = 100;
  return {items, gpu.multiprocessors() * kBlockThreads, std::size_t{1} << 30,
          [](Range some) { return kSteps * static_cast<double>(some.size()); }};
}

/// Of the rows' voxels.
std::vector<Range> pieces_of(const Rows& rows) {
  const std::size_t voxels = rows.count * rows.width;
  const std::size_t size = Lane::kSlotBytes / rows.voxel_bytes;
  std::vector<Range> pieces;
  for (std::size_t first = 0; first < voxels; first += size)
    pieces.push_back({first, std::min(first + size, voxels)});
  return pieces;
}

void copy_in_parallel(char* to, const char* from, std::size_t count) {
  for_pieces(count, 2 * kVoxelsPerPiece,
             [&](Range bytes) { std::memcpy(to + bytes.begin, from + bytes.begin, bytes.size()); });
}

}  // namespace

GpuStream::~GpuStream() {
  more_counters_.reset();
  memory_.free_idle();
  const cudaError_t status = cudaStreamSynchronize(lane_->stream.get());
  warn_if_failed(status, "a CUDA stream");
  launcher_.gpu().traffic().forget(lane_->stream.get());
  if (status == cudaSuccess && !is_counting_) launcher_.gpu().return_lane(std::move(lane_));
}

void GpuStream::clear(void* memory, std::size_t bytes) {
  const Load load = load_of(launcher_.gpu(), divide_up(bytes, kClearedBytes));
  launcher_.run(clear_kernel(), load, [&](Chunk& chunk, Range items) {
    chunk.add(clear_kernel(), divide_up(items.size(), kBlockThreads),
              ClearArguments{static_cast<char*>(memory) + items.begin * kClearedBytes,
                             static_cast<std::uint32_t>(items.size())});
  });
}

void GpuStream::queue_copy(void* to, const void* from, std::size_t bytes, Direction direction) {
  const bool is_up = direction == Direction::to_gpu;
  launcher_.check(
      cudaMemcpyAsync(to, from, bytes, is_up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                      lane_->stream.get()),
      "copying");
  (is_up ? launcher_.usage().bytes_to_device : launcher_.usage().bytes_from_device) += bytes;
}

void GpuStream::copy(void* to, const void* from, std::size_t bytes, Direction direction) {
  // The driver sends so few bytes along with its commands, and has them when it returns.
  constexpr std::size_t kFewBytes = 1 << 16;
  const bool is_up = direction == Direction::to_gpu;
  if (is_up && bytes <= kFewBytes) return queue_copy(to, from, bytes, direction);
  // A smaller piece is on its way sooner, while the host copies the next.
  const std::size_t size = std::clamp(bytes / 4, 4 * kFewBytes, Lane::kSlotBytes);
  const std::size_t pieces = divide_up(bytes, size);
  const auto count = [&](std::size_t i) { return std::min(size, bytes - i * size); };
  char* target = static_cast<char*>(to);
  const char* source = static_cast<const char*>(from);
  for (std::size_t i = 0; is_up && i < pieces; ++i) {
    copy_in_parallel(lane_->slot(i), source + i * size, count(i));
    // So the other slot is free for the next piece.
    if (i > 0) launcher_.wait();
    queue_copy(target + i * size, lane_->slot(i), count(i), direction);
  }
  for (std::size_t i = 0; !is_up && i <= pieces; ++i) {
    if (i < pieces) queue_copy(lane_->slot(i), source + i * size, count(i), direction);
    if (i > 0) copy_in_parallel(target + (i - 1) * size, lane_->slot(i - 1), count(i - 1));
    if (i < pieces) launcher_.wait();
  }
  if (is_up) launcher_.wait();
}

void GpuStream::stage(Kernel<StagingArguments> kernel, const Rows& rows, Range piece,
                      unsigned bits) {
  const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
  char* first_row = rows.on_gpu + piece.begin / rows.width * rows.pitch * rows.voxel_bytes;
  launcher_.run(kernel, load_of(launcher_.gpu(), piece.size()), [&](Chunk& chunk, Range voxels) {
    chunk.add(kernel, divide_up(voxels.size(), kBlockThreads),
              StagingArguments{lane_->staged(), first_row, narrow(piece.begin % rows.width),
                               narrow(rows.width), narrow(rows.pitch), narrow(rows.voxel_bytes),
                               bits, narrow(voxels.begin), narrow(voxels.end)});
  });
}

void GpuStream::upload(const Rows& rows) {
  const std::size_t voxels = rows.count * rows.width;
  // The bits that one piece needed, the next is likely to.
  Packed piece{};
  for (std::size_t i = 0, first = 0; first < voxels; ++i, first += piece.voxels) {
    piece = pack(rows.on_host + first * rows.voxel_bytes, voxels - first, rows.voxel_bytes,
                 piece.bits, lane_->slot(i), Lane::kSlotBytes);
    // So the other slot is free for the next piece.
    if (i > 0) launcher_.wait();
    queue_copy(lane_->staged(), lane_->slot(i), divide_up(piece.voxels * piece.bits, 8),
               Direction::to_gpu);
    stage(unpack_kernel(), rows, {first, first + piece.voxels}, piece.bits);
  }
  launcher_.wait();
}

void GpuStream::download(const Rows& rows) {
  const std::vector<Range> pieces = pieces_of(rows);
  const auto empty_slot = [&](std::size_t i) {
    copy_in_parallel(rows.on_host + pieces[i].begin * rows.voxel_bytes, lane_->slot(i),
                     pieces[i].size() * rows.voxel_bytes);
  };
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    stage(unpad_kernel(), rows, pieces[i], 0);
    queue_copy(lane_->slot(i), lane_->staged(), pieces[i].size() * rows.voxel_bytes,
               Direction::to_host);
    if (i > 0) empty_slot(i - 1);
    launcher_.wait();
  }
  empty_slot(pieces.size() - 1);
}

void GpuStream::copy(const Rows& rows, Direction direction) {
  direction == Direction::to_gpu ? upload(rows) : download(rows);
}

std::int64_t* GpuStream::counters(std::size_t count) {
  is_counting_ = true;
  if (count <= Lane::kCounters) return reinterpret_cast<std::int64_t*>(lane_->counters());
  more_counters_ = allocate(count * sizeof(Counter));
  clear(more_counters_.get(), count * sizeof(Counter));
  return reinterpret_cast<std::int64_t*>(more_counters_.get());
}

void GpuStream::finish(std::span<std::int64_t> counts) {
  if (counts.size() > Lane::kCounters) {
    copy(counts.data(), more_counters_.get(), counts.size_bytes(), Direction::to_host);
    more_counters_.reset();
  } else if (!counts.empty()) {
    Chunk last;
    last.add(publish_kernel(), divide_up(counts.size(), kBlockThreads),
             PublishArguments{lane_->counters(), lane_->published(),
                              static_cast<std::uint32_t>(counts.size())});
    launcher_.follow_with(std::move(last));
    launcher_.wait();
    std::memcpy(counts.data(), lane_->published(), counts.size_bytes());
    launcher_.usage().bytes_from_device += counts.size_bytes();
  }
  is_counting_ = false;
}

bool GpuStream::ran_out_of_memory() const {
  return launcher_.last_failure() == cudaErrorMemoryAllocation &&
         !launcher_.gpu().health().is_lost();
}

}  // namespace voxseg::cuda
