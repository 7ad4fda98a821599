#pragma once

#include <bit>
#include <cstring>

#include "core/base/error.hpp"
#include "core/device/device.hpp"

namespace voxseg::test {

/// A GPU whose memory is the host's, for the tests of queues. It runs no kernel.
class FakeGpu final : public Device {
 public:
  explicit FakeGpu(std::size_t bytes) : bytes_(bytes) {}

  [[nodiscard]] std::string name() const override { return "cuda:7"; }
  [[nodiscard]] bool is_lost() const override { return has_failed; }
  [[nodiscard]] std::unique_ptr<Queue> open(const Demand& demand,
                                            std::size_t limit_bytes) override {
    return std::make_unique<Queue>(name(), std::make_unique<FakeStream>(*this), demand,
                                   std::min(limit_bytes, bytes_));
  }

  /// An allocation fails beyond this, whatever the queue has been told.
  std::size_t true_bytes = SIZE_MAX;
  /// Allocations fail, and so do copies of volumes after their first row.
  bool has_failed = false;
  std::size_t held_bytes = 0;
  std::size_t peak_bytes = 0;

 private:
  class FakeStream final : public Stream {
   public:
    explicit FakeStream(FakeGpu& gpu) : gpu_(gpu) {}

    std::shared_ptr<char> allocate(std::size_t bytes) override {
      check_health();
      is_short_ = gpu_.held_bytes + bytes > gpu_.true_bytes;
      if (is_short_) throw Error(Fault::device, "", "it is full", "Free some");
      gpu_.peak_bytes = std::max(gpu_.peak_bytes, gpu_.held_bytes += bytes);
      return {static_cast<char*>(std::memset(allocate_bulk(bytes), 0xCD, bytes)),
              [this, bytes](char* own) {
                gpu_.held_bytes -= bytes;
                std::free(own);
              }};
    }
    void clear(void* memory, std::size_t bytes) override { std::memset(memory, 0, bytes); }
    void copy(const Rows& rows, Direction direction) override {
      if (rows.voxel_bytes > 4 || !std::has_single_bit(rows.voxel_bytes))
        throw std::logic_error("a GPU cannot copy such voxels");
      for (std::size_t row = 0; row < rows.count; ++row) {
        char* host = rows.on_host + row * rows.width * rows.voxel_bytes;
        char* gpu = rows.on_gpu + row * rows.pitch * rows.voxel_bytes;
        const bool is_up = direction == Direction::to_gpu;
        copy(is_up ? gpu : host, is_up ? host : gpu, rows.width * rows.voxel_bytes, direction);
        check_health();
      }
    }
    void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
      std::memcpy(to, from, bytes);
      (direction == Direction::to_gpu ? usage_.bytes_to_device : usage_.bytes_from_device) += bytes;
    }
    std::int64_t* counters(std::size_t count) override {
      counters_.assign(count, 0);
      return counters_.data();
    }
    void finish(std::span<std::int64_t> counts) override {
      std::copy_n(counters_.begin(), counts.size(), counts.begin());
    }
    void wait() override {}
    [[nodiscard]] bool ran_out_of_memory() const override { return is_short_; }
    [[nodiscard]] Usage usage() const override { return usage_; }

   private:
    void check_health() const {
      if (gpu_.has_failed) throw Error(Fault::device, "", "it timed out", "Wait");
    }

    FakeGpu& gpu_;
    std::vector<std::int64_t> counters_;
    bool is_short_ = false;
    Usage usage_;
  };

  std::size_t bytes_;
};

}  // namespace voxseg::test
