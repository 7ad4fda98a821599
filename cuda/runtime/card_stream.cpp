#include "cuda/runtime/card_stream.hpp"

#include <algorithm>
#include <cstring>

#include "core/device/packing.hpp"

namespace voxseg::cuda {
namespace {

/// For the kernels of cuda/runtime/transfers.hpp.
Load load_of(const Card& card, std::size_t items) {
  constexpr double kSteps = 100;
  return {items, card.multiprocessors() * kBlockThreads, std::size_t{1} << 30,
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

}  // namespace

CardStream::~CardStream() {
  more_counters_.reset();
  const cudaError_t status = cudaStreamSynchronize(lane_->stream.get());
  warn_if_failed(status, "a CUDA stream");
  if (status == cudaSuccess && !is_counting_) launcher_.card().return_lane(std::move(lane_));
}

std::shared_ptr<char> CardStream::allocate(std::size_t bytes) {
  constexpr std::string_view kDoing = "allocating GPU memory";
  Card& card = launcher_.card();
  cudaStream_t stream = lane_->stream.get();
  launcher_.check(card.health().next_step(), kDoing);
  void* memory = nullptr;
  const std::lock_guard slow(card.driver());
  const cudaError_t status = cudaMallocFromPoolAsync(
      &memory, divide_up(bytes, kClearedBytes) * kClearedBytes, card.pool(), stream);
  std::shared_ptr<char> owned(status == cudaSuccess ? static_cast<char*>(memory) : nullptr,
                              [stream](char* own) {
                                if (own != nullptr)
                                  warn_if_failed(cudaFreeAsync(own, stream), "GPU memory");
                              });
  launcher_.check(status, kDoing);
  return owned;
}

void CardStream::clear(void* memory, std::size_t bytes) {
  const Load load = load_of(launcher_.card(), divide_up(bytes, kClearedBytes));
  launcher_.run(clear_kernel(), load, [&](Chunk& chunk, Range items) {
    chunk.add(clear_kernel(), divide_up(items.size(), kBlockThreads),
              ClearArguments{static_cast<char*>(memory) + items.begin * kClearedBytes,
                             static_cast<std::uint32_t>(items.size())});
  });
}

void CardStream::queue_copy(void* to, const void* from, std::size_t bytes, Direction direction) {
  const bool is_up = direction == Direction::to_card;
  launcher_.check(
      cudaMemcpyAsync(to, from, bytes, is_up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                      lane_->stream.get()),
      "copying");
  (is_up ? launcher_.usage().bytes_to_device : launcher_.usage().bytes_from_device) += bytes;
}

void CardStream::copy(void* to, const void* from, std::size_t bytes, Direction direction) {
  // The driver copies memory that is not pinned before it returns.
  queue_copy(to, from, bytes, direction);
  if (direction == Direction::to_host) launcher_.wait();
}

void CardStream::stage(Kernel<StagingArguments> kernel, const Rows& rows, Range piece,
                       unsigned bits) {
  const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
  char* first_row = rows.on_card + piece.begin / rows.width * rows.pitch * rows.voxel_bytes;
  launcher_.run(kernel, load_of(launcher_.card(), piece.size()), [&](Chunk& chunk, Range voxels) {
    chunk.add(kernel, divide_up(voxels.size(), kBlockThreads),
              StagingArguments{lane_->staged(), first_row, narrow(piece.begin % rows.width),
                               narrow(rows.width), narrow(rows.pitch), narrow(rows.voxel_bytes),
                               bits, narrow(voxels.begin), narrow(voxels.end)});
  });
}

void CardStream::upload(const Rows& rows) {
  const std::vector<Range> pieces = pieces_of(rows);
  // What one piece needed, the next is likely to.
  unsigned bits = 0;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    // The slot is free: staging the last piece waited for the one before it.
    bits = pack(rows.on_host + pieces[i].begin * rows.voxel_bytes, pieces[i].size(),
                rows.voxel_bytes, bits, lane_->slot(i));
    queue_copy(lane_->staged(), lane_->slot(i), divide_up(pieces[i].size() * bits, 8),
               Direction::to_card);
    stage(unpack_kernel(), rows, pieces[i], bits);
  }
  launcher_.wait();
}

void CardStream::download(const Rows& rows) {
  const std::vector<Range> pieces = pieces_of(rows);
  const auto empty_slot = [&](std::size_t i) {
    char* into = rows.on_host + pieces[i].begin * rows.voxel_bytes;
    for_pieces(pieces[i].size() * rows.voxel_bytes, 2 * kVoxelsPerPiece, [&](Range bytes) {
      std::memcpy(into + bytes.begin, lane_->slot(i) + bytes.begin, bytes.size());
    });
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

void CardStream::copy(const Rows& rows, Direction direction) {
  direction == Direction::to_card ? upload(rows) : download(rows);
}

std::int64_t* CardStream::counters(std::size_t count) {
  is_counting_ = true;
  if (count <= Lane::kCounters) return reinterpret_cast<std::int64_t*>(lane_->counters());
  more_counters_ = allocate(count * sizeof(Counter));
  clear(more_counters_.get(), count * sizeof(Counter));
  return reinterpret_cast<std::int64_t*>(more_counters_.get());
}

void CardStream::finish(std::span<std::int64_t> counts) {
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
  } else {
    launcher_.wait();
  }
  is_counting_ = false;
}

bool CardStream::ran_out_of_memory() const {
  return launcher_.last_failure() == cudaErrorMemoryAllocation &&
         !launcher_.card().health().is_lost();
}

}  // namespace voxseg::cuda
