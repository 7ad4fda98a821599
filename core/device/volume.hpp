#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>

#include "core/base/buffer.hpp"
#include "core/base/grid.hpp"

namespace voxseg {

/// One volume or several on a grid, wherever its Queue keeps them: on the GPU, or on the host.
/// Only operations see the voxels. Copies of the handle share them, and none may outlive the queue.
class AnyVolume {
 public:
  AnyVolume() = default;

  /// 0 for a handle that holds nothing.
  [[nodiscard]] std::size_t count() const { return count_; }
  /// 0 for `Bits`.
  [[nodiscard]] std::size_t voxel_bytes() const { return voxel_bytes_; }
  [[nodiscard]] const Extent& extent() const { return extent_; }
  [[nodiscard]] bool is(const AnyVolume& other) const { return data_ == other.data_; }

  /// A queue made it, and so can give it away.
  [[nodiscard]] bool is_made() const { return is_made_; }

  /// One of the several, or `count` of them from there on.
  [[nodiscard]] AnyVolume part(std::size_t index, std::size_t count = 1) const {
    AnyVolume one = *this;
    one.data_ += index * plane_ * voxel_bytes_;
    one.count_ = count;
    return one;
  }

 private:
  friend class Queue;

  struct Storage {
    Buffer<char> on_host;
    std::shared_ptr<char> on_gpu;
  };

  Extent extent_;
  std::size_t voxel_bytes_ = 0;
  std::size_t count_ = 0;
  /// Voxels from one volume to the next.
  std::size_t plane_ = 0;
  char* data_ = nullptr;
  bool is_made_ = false;
  std::shared_ptr<Storage> storage_;
};

template <class T>
class Volume : public AnyVolume {
 public:
  Volume() = default;
  explicit Volume(AnyVolume any) : AnyVolume(std::move(any)) {
    if (voxel_bytes() != sizeof(T)) throw std::logic_error("a volume is of another type");
  }
};

/// A bit for each voxel. On every processor a row is `row_words` words, whose spare bits are 0.
class Bits : public AnyVolume {
 public:
  Bits() = default;

 private:
  friend class Queue;

  explicit Bits(AnyVolume any) : AnyVolume(std::move(any)) {}
};

}  // namespace voxseg
