#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>

namespace voxseg {

/// Uninitialised memory to release with std::free. Throws std::bad_alloc.
void* allocate_bulk(std::size_t bytes);

/// From now on, a thread keeps up to 64 MiB that it frees, for its next buffers. The kernel would
/// clear them anew.
void keep_freed_buffers();

/// Has the kernel map and clear the memory now, and not at its first use. Its bytes do not change,
/// so another thread may be filling it.
void map_ahead(std::span<char> memory);

/// The same, with all threads.
void map_in_parallel(std::span<char> memory);

/// A volume-sized array. Unlike std::vector it is neither zeroed nor copied by accident.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : data_(static_cast<T*>(allocate_bulk(size * sizeof(T)))), size_(size) {}
  /// Takes over the bytes.
  static Buffer made_of(Buffer<char> bytes) {
    Buffer buffer;
    buffer.size_ = bytes.size() / sizeof(T);
    buffer.data_.reset(reinterpret_cast<T*>(bytes.data_.release()));
    return buffer;
  }

  [[nodiscard]] std::size_t size() const { return data_ ? size_ : 0; }
  [[nodiscard]] T* data() { return data_.get(); }
  [[nodiscard]] const T* data() const { return data_.get(); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] T* end() { return data() + size(); }
  [[nodiscard]] const T* end() const { return data() + size(); }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }
  [[nodiscard]] std::span<T> span() { return {data(), size()}; }
  [[nodiscard]] std::span<const T> span() const { return {data(), size()}; }

 private:
  template <class>
  friend class Buffer;

  struct Free {
    void operator()(T* memory) const { std::free(memory); }
  };
  std::unique_ptr<T, Free> data_;
  std::size_t size_ = 0;
};

}  // namespace voxseg
