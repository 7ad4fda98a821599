// The lower envelope of a line's parabolas (Meijster, Roerdink and Hesselink 2000),
//
//   g(i) = min over j of f(j) + w (i - j)^2,
//
// where w is the squared spacing. Taken along each axis in turn, it is the squared Euclidean
// distance transform of an f that is 0 in a region and infinite elsewhere.
//
// A forward scan stacks the parabolas that are lowest somewhere, and a backward scan reads them.
// The k-th is lowest no sooner than at voxel k, so the stack fits in the line itself.
#pragma once

#include "core/ops/region/arithmetic.hpp"

namespace voxseg {

struct alignas(8) Parabola {
  static constexpr unsigned kTagBits = 12;
  static constexpr std::uint32_t kTags = 1U << kTagBits;
  /// The height of a voxel that has none.
  static constexpr float kNone = INFINITY;

  /// In squared units of a `VoxelSteps`.
  float height;
  /// A voxel gets that of its lowest parabola. On the stack, the apex's index lies above its bits.
  std::uint32_t tag;

  [[nodiscard]] VOXSEG_HOST_DEVICE std::int32_t apex() const {
    return static_cast<std::int32_t>(tag >> kTagBits);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE Parabola with_apex(std::int32_t index) const {
    return {height, tag % kTags | static_cast<std::uint32_t>(index) << kTagBits};
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE float height_at(std::int32_t index, double weight) const {
    const double offset = index - apex();
    return static_cast<float>(height + weight * offset * offset);
  }
};

/// Beyond this index, the later of two stacked parabolas is the lower.
VOXSEG_HOST_DEVICE double crossing(Parabola earlier, Parabola later, double weight) {
  const double gap = later.apex() - earlier.apex();
  return (static_cast<double>(later.height) - earlier.height) / (2 * weight * gap) +
         0.5 * (later.apex() + earlier.apex());
}

/// How far a line has come.
struct LineCursor {
  /// It counts the line's voxels twice: once for each scan.
  std::int32_t scanned;
  std::int32_t stacked;
};

/// One line of voxels, whose parabolas become their envelope.
class EnvelopeLine {
 public:
  /// A parabola is pushed, popped and read at most once.
  static constexpr int kStepsPerVoxel = 3;

  /// Heights from `ceiling` up become kNone.
  VOXSEG_HOST_DEVICE EnvelopeLine(Parabola* first, std::uint64_t stride, std::int32_t size,
                                  double weight, float ceiling, LineCursor cursor)
      : first_(first),
        stride_(stride),
        size_(size),
        weight_(weight),
        ceiling_(ceiling),
        cursor_(cursor) {}

  VOXSEG_HOST_DEVICE LineCursor advance(std::int32_t steps) {
    load_top();
    while (steps > 0 && cursor_.scanned < size_) {
      steps -= skip_empty(steps);
      if (steps > 0 && cursor_.scanned < size_) {
        stack_next();
        --steps;
      }
    }
    while (steps > 0 && cursor_.stacked > 0) steps -= read_top(steps);
    return cursor_;
  }

 private:
  [[nodiscard]] VOXSEG_HOST_DEVICE Parabola& at(std::int32_t index) const {
    return first_[stride_ * index];
  }

  VOXSEG_HOST_DEVICE void load_top() {
    if (cursor_.stacked == 0) return;
    top_ = at(cursor_.stacked - 1);
    top_start_ =
        cursor_.stacked == 1
            ? 0
            : static_cast<std::int32_t>(crossing(at(cursor_.stacked - 2), top_, weight_)) + 1;
  }

  /// Returns how many voxels without a parabola it has passed.
  VOXSEG_HOST_DEVICE std::int32_t skip_empty(std::int32_t most) {
    const std::int32_t from = cursor_.scanned;
    const std::int32_t end = most < size_ - from ? from + most : size_;
    while (cursor_.scanned < end && at(cursor_.scanned).height == Parabola::kNone)
      ++cursor_.scanned;
    return cursor_.scanned - from;
  }

  /// Either pops the top, which the next parabola hides, or is done with that one.
  VOXSEG_HOST_DEVICE void stack_next() {
    const Parabola next = at(cursor_.scanned).with_apex(cursor_.scanned);
    std::int32_t start = 0;
    if (cursor_.stacked > 0) {
      const double last_higher = crossing(top_, next, weight_);
      if (last_higher < top_start_) {
        --cursor_.stacked;
        return load_top();
      }
      start = last_higher < size_ ? static_cast<std::int32_t>(last_higher) + 1 : size_;
    }
    if (start < size_) {
      at(cursor_.stacked++) = top_ = next;
      top_start_ = start;
    }
    ++cursor_.scanned;
  }

  /// Writes the voxels at which the top is lowest, and returns how many.
  VOXSEG_HOST_DEVICE std::int32_t read_top(std::int32_t most) {
    const std::int32_t end = 2 * size_ - cursor_.scanned;
    const std::int32_t begin = most < end - top_start_ ? end - most : top_start_;
    const Parabola top = top_;
    for (std::int32_t index = begin; index < end; ++index) {
      const float height = top.height_at(index, weight_);
      at(index) = {height < ceiling_ ? height : Parabola::kNone, top.tag % Parabola::kTags};
    }
    cursor_.scanned += end - begin;
    if (begin == top_start_) {
      --cursor_.stacked;
      load_top();
    }
    return end - begin;
  }

  Parabola* first_;
  std::uint64_t stride_;
  std::int32_t size_;
  double weight_;
  float ceiling_;
  LineCursor cursor_;
  Parabola top_{};
  /// The first voxel at which it is the lowest.
  std::int32_t top_start_ = 0;
};

/// An item is a line along the axis. A line can have a million voxels, so a thread takes only so
/// many steps, and the operation is repeated.
struct LowerEnvelope : OverItems {
  static constexpr const char* kName = "the distance transform";
  static constexpr std::int32_t kSteps = 384;

  Parabola* parabolas;
  int axis;
  std::int32_t size;
  double weight;
  float ceiling;
  std::int32_t steps;
  /// One for each line, or null if one round is enough.
  LineCursor* cursors;

  /// A step moves up to four sectors of 32 bytes, and has two divisions of doubles, of which a
  /// consumer's GPU does a 64th as many as of floats.
  [[nodiscard]] Cost cost() const { return {steps * 3000.0, 0}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint64_t stride(const Patch& patch) const {
    return patch.index({axis == 0, axis == 1, axis == 2});
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE Parabola* first_of(const Patch& patch,
                                                      std::uint64_t line) const {
    if (axis == 0) return parabolas + line * patch.pitch;
    const auto x = static_cast<std::int32_t>(line % patch.size.x);
    const auto other = static_cast<std::int32_t>(line / patch.size.x);
    return parabolas + patch.index(axis == 1 ? Site{x, 0, other} : Site{x, other, 0});
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const LineCursor reached =
        EnvelopeLine(first_of(patch, item), stride(patch), size, weight, ceiling,
                     cursors != nullptr ? cursors[item] : LineCursor{})
            .advance(steps);
    if (cursors != nullptr) cursors[item] = reached;
  }
};

void on_cpu(const LowerEnvelope& op, const Slab& slab);

/// Gives each of a region's voxels a parabola of height 0.
struct SeedRegion {
  static constexpr const char* kName = "starting a distance transform";

  OverWords words;
  const Word* bits;
  Parabola* parabolas;

  [[nodiscard]] static Cost cost() { return {100, 100}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const bool is_in = (bits[words.word_of(patch, site)] >> site.x % kWordVoxels & 1) != 0;
    parabolas[patch.index(site)] = {is_in ? 0 : Parabola::kNone, 0};
  }
};

struct RootOfHeights {
  static constexpr const char* kName = "ending a distance transform";

  const Parabola* parabolas;
  float unit_mm;
  float* distances;

  [[nodiscard]] static Cost cost() { return {120, 120}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    distances[patch.index(site)] = unit_mm * sqrtf(parabolas[patch.index(site)].height);
  }
};

}  // namespace voxseg
