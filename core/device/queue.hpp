#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/device/slab.hpp"
#include "core/device/table.hpp"

namespace voxseg {

/// The most memory that a job will want at one time.
struct Demand {
  Extent extent;
  /// In its volumes, for each voxel.
  std::size_t voxel_bytes = 0;
  /// For a table that can be taken in parts.
  std::size_t scratch_bytes = 0;
  /// In its `Table`s.
  std::size_t table_bytes = 0;

  /// The tables, and the volumes as a GPU pads them.
  [[nodiscard]] std::size_t held_bytes() const;
};

struct Operand {
  AnyVolume volume;
  bool is_read;
  bool is_written;
};

inline Operand reads(const AnyVolume& volume) {
  return {volume, true, false};
}
/// Every voxel of it.
inline Operand writes(const AnyVolume& volume) {
  return {volume, false, true};
}
inline Operand updates(const AnyVolume& volume) {
  return {volume, true, true};
}

/// What an operation touches. From this the queue finds its slabs, and what must cross the bus.
struct Footprint {
  /// They are read, and are the patch's. They may be among the operands too.
  Volume<Label> labels;
  const Domain* domain = nullptr;
  /// Those that hold nothing are left out.
  std::vector<Operand> operands = {};
  /// How far from a voxel it reads.
  std::size_t reach = 0;
  std::size_t counters = 0;
  /// What it would like beside its operands.
  std::size_t scratch_bytes = 0;
  /// It touches a few voxels, or little but bits, so the bus would take longer than the work. It
  /// runs wherever the volumes are, in one slab.
  bool is_sparse = false;
  /// If not, they are undefined in the patch.
  bool reads_labels = true;
};

/// One job's place on a device, for one thread at a time.
///
/// If the job fits the GPU, its volumes stay there. If not, they stay on the host, and every
/// operation takes them through the GPU in slabs. The CPU works on the host's memory in place.
class Queue {
 public:
  /// On the CPU, with the threads of the caller's `with_threads`.
  explicit Queue(cpu::InstructionSet instructions = cpu::supported_instruction_sets().back());
  /// On a GPU, of whose memory it may use `allowed_bytes`.
  Queue(std::string device, std::unique_ptr<Stream> stream, const Demand& demand,
        std::size_t allowed_bytes);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  /// "cpu" or "cuda:N".
  [[nodiscard]] const std::string& device() const { return device_; }
  [[nodiscard]] bool is_on_gpu() const { return stream_ != nullptr; }
  /// An operation that returns nothing may still be running on a GPU. This waits for it.
  void wait();
  /// Of what has been waited for.
  [[nodiscard]] Usage usage() const;
  [[nodiscard]] std::size_t allowed_bytes() const { return allowed_bytes_; }
  /// The most that its volumes have had at one time, for each voxel.
  [[nodiscard]] std::size_t peak_voxel_bytes() const { return peak_voxel_bytes_; }
  /// After a device error: whether it was for want of memory.
  [[nodiscard]] bool ran_out_of_memory() const { return stream_ && stream_->ran_out_of_memory(); }

  /// Its voxels are for an operation to write. On a GPU they start as 0.
  template <class T>
  Volume<T> make(const Extent& extent, std::size_t count = 1) {
    return Volume<T>(hold(extent, sizeof(T), count, nullptr));
  }

  /// Every word is for an operation to write.
  Bits make_bits(const Extent& extent) { return Bits(hold(extent, 0, 1, nullptr)); }

  /// Whole volumes, one after another. They must outlive the result, and operations that write to
  /// it may change them.
  template <class T>
  Volume<std::remove_const_t<T>> upload(const Extent& extent, std::span<T> voxels) {
    using Own = std::remove_const_t<T>;
    return Volume<Own>(hold(extent, sizeof(T), voxels.size() / extent.voxels(),
                            reinterpret_cast<char*>(const_cast<Own*>(voxels.data()))));
  }

  template <class T>
  void download(const Volume<T>& volume, std::span<T> into) {
    fetch(volume, reinterpret_cast<char*>(into.data()));
  }

  /// Downloads one that was made, and uses it up.
  template <class T>
  Buffer<T> take(Volume<T>&& volume) {
    const AnyVolume last_use = std::move(volume);
    return Buffer<T>::made_of(take_bytes(last_use));
  }

  /// The same, as bytes.
  Buffer<char> take_bytes(const AnyVolume& volume);

  /// It is all zeros.
  template <class T>
  Table<T> make_table(std::size_t count) {
    Table<T> table{hold_table(count * sizeof(T)), count};
    clear(table.data(), count * sizeof(T));
    return table;
  }

  /// The values must outlive the result, as the CPU does not copy them.
  template <class T>
  Table<const T> share(std::span<const T> values) {
    if (!stream_) return {{std::shared_ptr<void>(), const_cast<T*>(values.data())}, values.size()};
    return copy_of(values);
  }

  template <class T>
  Table<T> copy_of(std::span<const T> values) {
    Table<T> table{hold_table(values.size_bytes()), values.size()};
    write(table, values);
    return table;
  }

  template <class T>
  void write(const Table<T>& table, std::span<const T> values) {
    copy(table.data(), values.data(), values.size_bytes(), Direction::to_gpu);
  }

  template <class T>
  std::vector<std::remove_const_t<T>> read(const Table<T>& table) {
    std::vector<std::remove_const_t<T>> values(table.size());
    copy(values.data(), table.data(), values.size() * sizeof(T), Direction::to_host);
    return values;
  }

  /// Calls `form` once, with a slab that has no voxels, and returns the counters.
  std::vector<std::int64_t> run_on_tables(std::size_t counters,
                                          const std::function<void(const Slab&)>& form);

  /// The slabs that `run` will visit.
  [[nodiscard]] std::vector<Box> slabs_for(const Footprint& footprint) const;

  /// Calls `form` for each slab, and returns the counters.
  std::vector<std::int64_t> run(const Footprint& footprint,
                                const std::function<void(const Slab&)>& form);

 private:
  [[nodiscard]] bool is_streamed(const Footprint& footprint) const;
  /// With the voxels `given`, or new ones for null.
  AnyVolume hold(const Extent& extent, std::size_t voxel_bytes, std::size_t count, char* given);
  Buffer<char> host_buffer(std::size_t bytes);
  /// It holds anything.
  std::shared_ptr<void> hold_table(std::size_t bytes);
  void clear(void* memory, std::size_t bytes);
  void copy(void* to, const void* from, std::size_t bytes, Direction direction);
  /// For volumes and scratch space.
  [[nodiscard]] std::size_t room() const { return allowed_bytes_ - table_bytes_; }
  void fetch(const AnyVolume& volume, char* into);
  void run_slab(const Footprint& footprint, const Box& own, std::int64_t* counters,
                const std::function<void(const Slab&)>& form);

  std::string device_ = "cpu";
  std::unique_ptr<Stream> stream_;
  cpu::InstructionSet instructions_;
  std::size_t allowed_bytes_ = SIZE_MAX;
  /// The volumes are on the GPU.
  bool is_resident_ = false;
  std::size_t voxel_bytes_ = 0;
  std::size_t peak_voxel_bytes_ = 0;
  std::size_t table_bytes_ = 0;
  std::size_t most_slabs_ = 0;
  /// Of volumes that were on the host. The kernel would have to clear new memory.
  std::vector<Buffer<char>> freed_;
};

}  // namespace voxseg
