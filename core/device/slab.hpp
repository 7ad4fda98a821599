#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/base/instruction_set.hpp"
#include "core/device/domain.hpp"
#include "core/device/layout.hpp"
#include "core/device/slabs.hpp"
#include "core/device/stream.hpp"
#include "core/device/volume.hpp"
#include "core/math/patch.hpp"

namespace voxseg {

/// The part of an operation's volumes that a processor holds: all of them, unless a GPU is too
/// small. Every address that it gives is that processor's, and holds while the slab lasts.
class Slab {
 public:
  /// Null on the host.
  Stream* stream = nullptr;
  cpu::InstructionSet instructions = {};
  Extent extent;
  /// The rows to work on, which follow one another in the volume, and those that are there.
  Box own = {};
  Box held = {};
  Patch patch = {};
  /// Null if it is not known yet.
  const Domain* domain = nullptr;
  /// The operation's. They start at 0, and every slab adds to them.
  std::int64_t* counters = nullptr;
  /// What `scratch` should keep within.
  std::size_t spare_bytes = 0;

  /// An operand's first voxel; null if it holds nothing.
  [[nodiscard]] void* operator[](const AnyVolume& volume) const;
  template <class T>
  [[nodiscard]] T* operator[](const Volume<T>& volume) const {
    return static_cast<T*>((*this)[static_cast<const AnyVolume&>(volume)]);
  }
  [[nodiscard]] Word* operator[](const Bits& bits) const {
    return static_cast<Word*>((*this)[static_cast<const AnyVolume&>(bits)]);
  }
  /// For 16-bit codes or floats.
  [[nodiscard]] SampleView samples(const AnyVolume& volume) const {
    return {(*this)[volume], volume.voxel_bytes() == sizeof(float)};
  }
  /// For 8 or 16 bits.
  [[nodiscard]] IndexView indices(const AnyVolume& volume) const {
    return {(*this)[volume], volume.voxel_bytes() > 1};
  }

  /// A table. On the host it is not copied, so it must outlive the slab.
  template <class T>
  [[nodiscard]] const T* send(std::span<const T> values) const {
    if (stream == nullptr) return values.data();
    T* copy = scratch<T>(values.size());
    stream->copy(copy, values.data(), values.size_bytes(), Direction::to_gpu);
    return copy;
  }
  [[nodiscard]] TermTable send(TermTable terms) const {
    terms.values = send(std::span(terms.values, terms.metric() + terms.channels));
    return terms;
  }

  /// It holds anything.
  template <class T>
  [[nodiscard]] T* scratch(std::size_t count) const {
    return static_cast<T*>(allocate(count * sizeof(T)));
  }
  template <class T>
  [[nodiscard]] T* zeros(std::size_t count) const {
    T* memory = scratch<T>(count);
    clear(memory, count * sizeof(T));
    return memory;
  }
  /// From the start of such space.
  void clear(void* memory, std::size_t bytes) const;

  /// From scratch space, once the work so far is done.
  template <class T>
  [[nodiscard]] std::vector<T> fetch(const T* values, std::size_t count) const {
    if (stream == nullptr) return {values, values + count};
    std::vector<T> copy(count);
    stream->copy(copy.data(), values, count * sizeof(T), Direction::to_host);
    return copy;
  }

  /// The number in the volume of the own row `index`.
  [[nodiscard]] std::size_t own_row(std::size_t index) const {
    return own.z.begin * extent.y + own.y.begin + index;
  }

 private:
  friend class Queue;

  [[nodiscard]] void* allocate(std::size_t bytes) const;

  std::vector<std::pair<const AnyVolume*, char*>> addresses_;
  mutable std::vector<std::shared_ptr<char>> memory_;
};

}  // namespace voxseg
