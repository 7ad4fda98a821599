// Connected parts by union-find. A node is a run of voxels along x, and nodes are numbered in
// the order of their voxels. A parent is never after its child, so a part's root is its first node,
// whatever order the threads run in.
//
// A chain of parents can be as long as a spiral. So a thread stops after so many steps, and the
// operation is repeated until none has had to.
#pragma once

#include "core/ops/region/arithmetic.hpp"

namespace voxseg {

VOXSEG_HOST_DEVICE Word run_starts(Word word) {
  return word & ~(word << 1);
}

/// It must have one.
VOXSEG_HOST_DEVICE Word first_run(Word word) {
  return word & ~(word + (word & (0 - word)));
}

struct Forest {
  /// Once they are numbered, a root has its part's number and this in place of a parent.
  static constexpr std::uint32_t kRoot = 1U << 31;

  const Word* bits;
  /// For each word, that of its first run, which may have begun in an earlier word.
  std::uint32_t* first_nodes;
  std::uint32_t* parents;
  std::uint32_t nodes;

  /// Of an operation on so many words, with so many steps for each run of each word.
  [[nodiscard]] Cost cost(double run_steps, std::uint64_t words) const {
    constexpr double kWordSteps = 300;
    return {kWordSteps + 0.5 * kWordVoxels * run_steps, 0,
            (kWordSteps + run_steps) * static_cast<double>(words) + nodes * run_steps};
  }

  /// Of a voxel of the region, which is numbered by its bit.
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t node_at(std::uint64_t bit) const {
    const std::uint64_t word = bit / kWordVoxels;
    return first_nodes[word] + count_bits(run_starts(bits[word]) << (63 - bit % kWordVoxels)) - 1;
  }

  /// Calls `visit(part, run)` for each of the word's runs. Until the roots are numbered, a part
  /// goes by its root's node.
  template <class Visit>
  VOXSEG_HOST_DEVICE void for_runs(std::uint64_t word, const Visit& visit) const {
    std::uint32_t node = first_nodes[word];
    for (Word rest = bits[word]; rest != 0; rest ^= first_run(rest)) {
      const std::uint32_t parent = parents[node++];
      visit((parent >= kRoot ? parent : parents[parent]) & ~kRoot, first_run(rest));
    }
  }
};

/// The runs of the words, for `Enumerate`. A word's column is its place in its row.
struct Runs {
  Forest forest;
  std::uint32_t columns;

  /// 1 if the word's first run began in the word before it.
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t carry(std::uint64_t word,
                                                       std::uint32_t column) const {
    return column == 0
               ? 0
               : static_cast<std::uint32_t>(forest.bits[word] & forest.bits[word - 1] >> 63);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t count(std::uint64_t word,
                                                       std::uint32_t column) const {
    return count_bits(run_starts(forest.bits[word])) - carry(word, column);
  }
  VOXSEG_HOST_DEVICE void number(std::uint64_t word, std::uint32_t column,
                                 std::uint32_t first) const {
    forest.first_nodes[word] = first - carry(word, column);
  }
};

/// The roots among the nodes, for `Enumerate`.
struct Roots {
  std::uint32_t* parents;
  std::uint32_t columns = 1;

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t count(std::uint64_t node,
                                                       std::uint32_t /*column*/) const {
    return parents[node] == node ? 1 : 0;
  }
  VOXSEG_HOST_DEVICE void number(std::uint64_t node, std::uint32_t /*column*/,
                                 std::uint32_t first) const {
    if (parents[node] == node) parents[node] = Forest::kRoot + first;
  }
};

/// Numbers `Runs` or `Roots`, in blocks of words or nodes. Without `is_numbering` it only puts each
/// block's count in `firsts`, which the caller then turns into its first number.
template <class What>
struct Enumerate : OverItems {
  static constexpr const char* kName = "numbering connected parts";
  static constexpr std::uint64_t kBlock = 512;

  What what;
  std::uint64_t count;
  bool is_numbering;
  std::uint32_t* firsts;

  [[nodiscard]] static Cost cost() { return {kBlock * 500, 0}; }

  void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    std::uint32_t next = is_numbering ? firsts[item] : 0;
    auto column = static_cast<std::uint32_t>(item * kBlock % what.columns);
    for (std::uint64_t i = item * kBlock; i < (item + 1) * kBlock && i < count; ++i) {
      const std::uint32_t own = what.count(i, column);
      if (is_numbering) what.number(i, column, next);
      next += own;
      column = column + 1 == what.columns ? 0 : column + 1;
    }
    if (!is_numbering) firsts[item] = next;
  }
};

template <class What>
void on_gpu(const Enumerate<What>& op, const Slab& slab);

/// Makes each node a root.
struct Plant : OverItems {
  static constexpr const char* kName = "starting connected parts";

  std::uint32_t* parents;

  [[nodiscard]] static Cost cost() { return {60, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    parents[item] = static_cast<std::uint32_t>(item);
  }
};

/// Joins each voxel's part with that of the voxel at `offset`, which lies in another row. Of the
/// pairs of voxels that follow one another along x, only the first needs a union.
struct Link : OverWords {
  static constexpr const char* kName = "linking connected parts";
  /// Of a word, and of a union. All threads flatten a long chain sooner than one walks it.
  static constexpr int kSteps = 160;
  static constexpr int kUnionSteps = 32;

  Forest forest;
  Site offset;
  /// Other links join the rows along y, so the same holds along y.
  bool has_joined_rows;
  std::uint32_t* is_unfinished;

  /// A word has only so many steps, however many runs it has. Each union has a node of its own on
  /// one side or the other.
  [[nodiscard]] Cost cost() const {
    constexpr double kStepCost = 500;
    return {kSteps * kStepCost, 0,
            1000 * static_cast<double>(items) + 2 * kUnionSteps * kStepCost * forest.nodes};
  }

  VOXSEG_HOST_DEVICE void unite(std::uint32_t a, std::uint32_t b, int& steps) const {
    std::uint32_t* parents = forest.parents;
    for (int own = 0; --steps >= 0; ++own) {
      if (own == kUnionSteps) return store_shared(is_unfinished, 1);
      const std::uint32_t above_a = load_shared(parents + a);
      const std::uint32_t above_b = load_shared(parents + b);
      if (above_a == above_b) return;
      std::uint32_t& later = above_a > above_b ? a : b;
      const std::uint32_t above = above_a > above_b ? above_a : above_b;
      if (above != later) {
        store_shared(parents + later, load_shared(parents + above));
        later = above;
      } else if (replace_shared(parents + later, later, above_a ^ above_b ^ above)) {
        return;
      }
    }
  }

  /// The voxels of the word, which starts at `x`, that pair with one in the word `other` or beside
  /// it.
  [[nodiscard]] VOXSEG_HOST_DEVICE Word paired(const Patch& patch, std::uint64_t word,
                                               std::uint64_t other, std::int32_t x) const {
    const Word* bits = forest.bits;
    Word beside = bits[other];
    if (offset.x < 0) beside = beside << 1 | (x > 0 ? bits[other - 1] >> 63 : 0);
    if (offset.x > 0) beside = beside >> 1 | (patch.size.x - x > 64 ? bits[other + 1] << 63 : 0);
    return bits[word] & beside;
  }

  /// The patch must hold the row at the offset.
  VOXSEG_HOST_DEVICE void link_word(const Patch& patch, std::uint64_t word, std::uint64_t other,
                                    Site site) const {
    Word pairs = paired(patch, word, other, site.x);
    if (pairs == 0) return;
    // Adding a run's first bit clears the run.
    if (site.x > 0) pairs &= pairs + (paired(patch, word - 1, other - 1, site.x - 64) >> 63);
    const Word joined = pairs != 0 && has_joined_rows && site.y > 0 && site.y + offset.y > 0
                            ? paired(patch, word - words_a_row, other - words_a_row, site.x)
                            : 0;
    int steps = kSteps;
    for (; pairs != 0; pairs ^= first_run(pairs)) {
      if ((first_run(pairs) & joined) != 0) continue;
      const int bit = lowest_bit(pairs);
      unite(forest.node_at(word * kWordVoxels + bit),
            forest.node_at(other * kWordVoxels + bit + offset.x), steps);
    }
    if (steps < 0) store_shared(is_unfinished, 1);
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    if (forest.bits[item] == 0) return;
    const Site site = site_of(patch, item);
    const Site other = site + Site{0, offset.y, offset.z};
    if (patch.holds(other)) link_word(patch, item, word_of(patch, other), site);
  }
};

void on_cpu(const Link& op, const Slab& slab);

/// Makes each node's parent its root.
struct Flatten : OverItems {
  static constexpr const char* kName = "flattening connected parts";
  static constexpr int kSteps = 32;

  std::uint32_t* parents;
  std::uint32_t* is_unfinished;

  [[nodiscard]] static Cost cost() { return {kSteps * 150, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    std::uint32_t parent = load_shared(parents + item);
    for (int step = 0; step < kSteps; ++step) {
      const std::uint32_t above = load_shared(parents + parent);
      if (above == parent) return;
      store_shared(parents + item, parent = above);
    }
    store_shared(is_unfinished, 1);
  }
};

constexpr int kMostMarks = 4;

/// A part's voxels, and those of them that each of some other regions has.
struct PartSums {
  std::int64_t voxels;
  std::int64_t marked[kMostMarks];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only.

  [[nodiscard]] double share(int mark) const {
    return static_cast<double>(marked[mark]) / static_cast<double>(voxels);
  }

  VOXSEG_HOST_DEVICE void add(Site /*start*/, Word run, const Word* const* marks,
                              std::uint64_t word) {
    voxels += count_bits(run);
    VOXSEG_UNROLL
    for (int i = 0; i < kMostMarks; ++i)
      marked[i] += marks[i] != nullptr ? count_bits(run & marks[i][word]) : 0;
  }

  VOXSEG_HOST_DEVICE void add_to(PartSums& total) const {
    add_shared(&total.voxels, voxels);
    VOXSEG_UNROLL
    for (int i = 0; i < kMostMarks; ++i) add_shared(&total.marked[i], marked[i]);
  }
};

/// With where it lies, for each axis.
struct PlacedSums : PartSums {
  // NOLINTBEGIN(modernize-avoid-c-arrays)
  std::int64_t index_sums[3];
  /// The greatest index, and the complement of the least, so that both rise from 0.
  std::uint32_t last[3];
  std::uint32_t not_first[3];
  // NOLINTEND(modernize-avoid-c-arrays)

  /// Of so many voxels, whose indices run from `low` to `high` or are all the same.
  VOXSEG_HOST_DEVICE void add_along(int axis, std::int64_t count, std::uint32_t low,
                                    std::uint32_t high) {
    index_sums[axis] += count * (low + high) / 2;
    last[axis] = high > last[axis] ? high : last[axis];
    not_first[axis] = ~low > not_first[axis] ? ~low : not_first[axis];
  }

  VOXSEG_HOST_DEVICE void add(Site start, Word run, const Word* const* marks, std::uint64_t word) {
    PartSums::add(start, run, marks, word);
    const int count = count_bits(run);
    add_along(0, count, start.x + lowest_bit(run), start.x + lowest_bit(run) + count - 1);
    add_along(1, count, start.y, start.y);
    add_along(2, count, start.z, start.z);
  }

  VOXSEG_HOST_DEVICE void add_to(PlacedSums& total) const {
    PartSums::add_to(total);
    VOXSEG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      add_shared(&total.index_sums[axis], index_sums[axis]);
      raise_shared(&total.last[axis], last[axis]);
      raise_shared(&total.not_first[axis], not_first[axis]);
    }
  }
};

/// For `part_count` parts from `first_part`. An item is `span` words, whose runs of one part add up
/// in the thread first: all threads may have the same part.
template <class Sums>
struct Measure : OverWords {
  static constexpr const char* kName = "measuring connected parts";

  Forest forest;
  std::uint64_t word_count;
  std::uint32_t span;
  const Word* marks[kMostMarks];  // NOLINT(modernize-avoid-c-arrays)
  std::uint32_t first_part;
  std::uint32_t part_count;
  Sums* totals;

  /// On a GPU the span is 1, or the smallest launch could take milliseconds.
  [[nodiscard]] Cost cost() const { return forest.cost(250.0 * sizeof(Sums), items); }

  /// Leaves the sums of the item's last part for the caller to add, and returns where they belong.
  VOXSEG_HOST_DEVICE std::uint32_t add_all_but_last(const Patch& patch, std::uint64_t item,
                                                    Sums& sums) const {
    std::uint32_t held = 0;
    for (std::uint64_t word = item * span; word < (item + 1) * span && word < word_count; ++word) {
      forest.for_runs(word, [&](std::uint32_t part, Word run) {
        if (part - first_part >= part_count) return;
        if (part - first_part != held && sums.voxels > 0) {
          sums.add_to(totals[held]);
          sums = {};
        }
        held = part - first_part;
        sums.add(site_of(patch, word), run, marks, word);
      });
    }
    return held;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    Sums sums{};
    const std::uint32_t held = add_all_but_last(patch, item, sums);
    if (sums.voxels > 0) sums.add_to(totals[held]);
  }
};

void on_gpu(const Measure<PartSums>& op, const Slab& slab);

/// Flags the parts that have a voxel of `mark`.
struct TouchParts : OverWords {
  static constexpr const char* kName = "marking connected parts";

  Forest forest;
  const Word* mark;
  std::uint8_t* is_touched;

  [[nodiscard]] Cost cost() const { return forest.cost(400, items); }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const Word marked = mark[item] & forest.bits[item];
    if (marked == 0) return;
    forest.for_runs(item, [&](std::uint32_t part, Word run) {
      if ((run & marked) != 0) store_shared(is_touched + part, 1);
    });
  }
};

struct KeepParts : OverWords {
  static constexpr const char* kName = "choosing connected parts";

  Forest forest;
  const std::uint8_t* is_kept;
  Word* kept;

  [[nodiscard]] Cost cost() const { return forest.cost(400, items); }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    Word word = 0;
    forest.for_runs(item,
                    [&](std::uint32_t part, Word run) { word |= is_kept[part] != 0 ? run : 0; });
    kept[item] = word;
  }
};

/// Gives the region's voxels `first` plus their part's number.
struct WriteParts : OverWords {
  static constexpr const char* kName = "writing connected parts";

  Forest forest;
  std::uint32_t first;
  std::uint32_t* numbers;

  [[nodiscard]] static Cost cost() { return {kWordVoxels * 400, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    std::uint32_t* own = numbers + patch.index(site_of(patch, item));
    forest.for_runs(item, [&](std::uint32_t part, Word run) {
      for (int i = lowest_bit(run), end = i + count_bits(run); i < end; ++i) own[i] = first + part;
    });
  }
};

}  // namespace voxseg
