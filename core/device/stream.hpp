// What a Queue asks of a GPU. cuda/runtime has the real one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>

namespace voxseg {

/// What a job has asked of a GPU.
struct Usage {
  std::uint64_t launches = 0;
  double longest_ms = 0;
  double total_ms = 0;
  /// The most parts into which the data had to be cut to fit.
  std::size_t slabs = 0;
  std::uint64_t bytes_to_device = 0;
  std::uint64_t bytes_from_device = 0;
  /// `total_ms`, by the kernels' names.
  std::map<std::string_view, double> kernel_ms = {};

  Usage& operator+=(const Usage& more) {
    launches += more.launches;
    longest_ms = std::max(longest_ms, more.longest_ms);
    total_ms += more.total_ms;
    slabs = std::max(slabs, more.slabs);
    bytes_to_device += more.bytes_to_device;
    bytes_from_device += more.bytes_from_device;
    for (const auto& [name, ms] : more.kernel_ms) kernel_ms[name] += ms;
    return *this;
  }
};

enum class Direction { to_gpu, to_host };

/// Rows that follow one another on the host, and are `pitch` voxels apart on the GPU.
struct Rows {
  char* on_host;
  char* on_gpu;
  std::size_t count;
  std::size_t width;
  std::size_t pitch;
  /// 1, 2 or 4.
  std::size_t voxel_bytes;
};

/// One job's work on a GPU, in order. Each call throws a device error if the GPU fails.
class Stream {
 public:
  virtual ~Stream() = default;

  /// It holds anything, and must not outlive the stream.
  virtual std::shared_ptr<char> allocate(std::size_t bytes) = 0;
  virtual void clear(void* memory, std::size_t bytes) = 0;

  // The host's side is free again, or filled, when these return.
  virtual void copy(const Rows& rows, Direction direction) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes, Direction direction) = 0;

  /// So many zeros on the GPU, for kernels to add to until `finish`.
  virtual std::int64_t* counters(std::size_t count) = 0;

  /// Ends an operation. It waits only if there are counters to fetch.
  virtual void finish(std::span<std::int64_t> counts) = 0;

  /// Until all work is done.
  virtual void wait() = 0;

  /// After a device error: whether it was for want of memory, and nothing worse has happened.
  [[nodiscard]] virtual bool ran_out_of_memory() const = 0;

  /// Of the work that has been waited for, and without the slabs.
  [[nodiscard]] virtual Usage usage() const = 0;
};

}  // namespace voxseg
