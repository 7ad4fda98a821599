#include "core/ops/parts/parts.hpp"

#include <numeric>

#include "core/base/error.hpp"
#include "core/ops/apply.hpp"

namespace voxseg {
namespace {

void require_room_for(std::uint64_t count) {
  if (count < Forest::kRoot) return;
  throw input_error("it is in over two billion pieces, which is more than can be connected",
                    "Denoise it, or crop it");
}

/// Those in the rows that come before a voxel's, and those in its own slice first.
std::vector<Site> offsets_of(Links links) {
  const int most_steps = links.neighbors == 6 ? 1 : (links.neighbors == 18 ? 2 : 3);
  std::vector<Site> offsets;
  for (int i = kCubeCentre - 2; i >= 0; --i) {
    const Site offset = cube_offset(i);
    const std::array steps{offset.x, offset.y, offset.z};
    if (3 - std::ranges::count(steps, 0) <= most_steps &&
        !(links.sliced > 0 && steps[*links.sliced] != 0))
      offsets.push_back(offset);
  }
  return offsets;
}

/// The parts of a region that a slab holds whole.
class Parts {
 public:
  Parts(const Slab& slab, const Region& region, Links links)
      : slab_(slab),
        words_(own_words(slab)),
        forest_{slab[region.bits()], slab.scratch<std::uint32_t>(words_.items), nullptr, 0} {
    forest_.nodes = enumerate(Runs{forest_, words_.words_a_row}, words_.items);
    forest_.parents = slab.scratch<std::uint32_t>(forest_.nodes);
    if (forest_.nodes == 0) return;
    apply(Plant{{forest_.nodes}, forest_.parents}, slab);
    link(offsets_of(links), links.axes()[1]);
  }

  /// It numbers them.
  template <class Sums>
  [[nodiscard]] std::vector<Sums> measure(const std::vector<Region>& marks) {
    if (forest_.nodes > 0) count_ = enumerate(Roots{forest_.parents}, forest_.nodes);
    // A GPU takes as many at a time as it has room for.
    const std::size_t most = std::max<std::size_t>(slab_.spare_bytes / 8 / sizeof(Sums), 256);
    const auto window = static_cast<std::uint32_t>(std::min<std::size_t>(count_, most));
    const std::uint32_t span = slab_.stream != nullptr ? 1 : 128;
    Measure<Sums> op{words_, forest_, words_.items, span, {}, 0, 0, slab_.scratch<Sums>(window)};
    op.items = divide_up(words_.items, span);
    std::ranges::transform(marks, std::begin(op.marks),
                           [&](const Region& mark) { return slab_[mark.bits()]; });
    std::vector<Sums> all;
    for (; op.first_part < count_; op.first_part += window) {
      op.part_count = std::min(window, count_ - op.first_part);
      slab_.clear(op.totals, op.part_count * sizeof(Sums));
      apply(op, slab_);
      std::ranges::copy(slab_.fetch(op.totals, op.part_count), std::back_inserter(all));
    }
    return all;
  }

  void keep(std::span<const std::uint8_t> is_kept, const Region& kept) const {
    apply(KeepParts{words_, forest_, slab_.send(is_kept), slab_[kept.bits()]}, slab_);
  }

  void keep_touching(const Region& mark, const Region& kept) const {
    auto* is_touched = slab_.zeros<std::uint8_t>(forest_.nodes);
    apply(TouchParts{words_, forest_, slab_[mark.bits()], is_touched}, slab_);
    apply(KeepParts{words_, forest_, is_touched, slab_[kept.bits()]}, slab_);
  }

  void write(std::size_t first, const Volume<std::uint32_t>& numbers) const {
    require_room_for(first + count_);
    apply(WriteParts{words_, forest_, static_cast<std::uint32_t>(first), slab_[numbers]}, slab_);
  }

 private:
  /// Returns how many there are.
  template <class What>
  [[nodiscard]] std::uint32_t enumerate(What what, std::uint64_t count) const {
    const std::size_t blocks = divide_up(count, Enumerate<What>::kBlock);
    Enumerate<What> op{{blocks}, what, count, false, slab_.scratch<std::uint32_t>(blocks)};
    apply(op, slab_);
    std::vector<std::uint32_t> firsts = slab_.fetch(op.firsts, blocks);
    const std::uint64_t total = std::accumulate(firsts.begin(), firsts.end(), std::uint64_t{0});
    require_room_for(total);
    std::exclusive_scan(firsts.begin(), firsts.end(), firsts.begin(), 0U);
    op.is_numbering = true;
    op.firsts = const_cast<std::uint32_t*>(slab_.send(std::span<const std::uint32_t>(firsts)));
    apply(op, slab_);
    return static_cast<std::uint32_t>(total);
  }

  /// Until every node's parent is its part's root.
  void link(std::vector<Site> offsets, bool joins_rows) const {
    for (bool is_flat = false; !offsets.empty() || !is_flat;) {
      const std::size_t count = offsets.size();
      auto* flags = slab_.zeros<std::uint32_t>(count + 1);
      const Flatten flatten{{forest_.nodes}, forest_.parents, flags + count};
      for (std::size_t i = 0; i < count; ++i) {
        const bool leaves_slice = offsets[i].z != 0;
        // The few unions between slices would each walk a chain as long as a slice is high.
        if (leaves_slice && i > 0 && offsets[i - 1].z == 0) apply(flatten, slab_);
        apply(Link{words_, forest_, offsets[i], joins_rows && leaves_slice, flags + i}, slab_);
      }
      apply(flatten, slab_);
      const std::vector<std::uint32_t> is_unfinished = slab_.fetch(flags, count + 1);
      std::vector<Site> left;
      for (std::size_t i = 0; i < count; ++i) {
        if (is_unfinished[i] != 0) left.push_back(offsets[i]);
      }
      offsets = std::move(left);
      is_flat = is_unfinished.back() == 0;
    }
  }

  const Slab& slab_;
  OverWords words_;
  Forest forest_;
  std::uint32_t count_ = 0;
};

void with_parts(const Region& region, Links links, const std::vector<Region>& marks,
                const Operand& result, const std::function<void(Parts)>& use) {
  Footprint footprint = region.scan().footprint({reads(region.bits()), result});
  for (const Region& mark : marks) footprint.operands.push_back(reads(mark.bits()));
  footprint.is_sparse = true;
  region.scan().queue->run(footprint, [&](const Slab& slab) { use(Parts(slab, region, links)); });
}

}  // namespace

void on_cpu(const Link& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site site) {
    const Site beside = site + Site{0, op.offset.y, op.offset.z};
    if (!patch.holds(beside)) return 0;
    std::uint64_t word = op.word_of(patch, site);
    std::uint64_t other = op.word_of(patch, beside);
    for (; site.x < patch.size.x; site.x += kWordVoxels) op.link_word(patch, word++, other++, site);
    return 0;
  });
}

Region parts_where(const Region& region, Links links, const std::vector<Region>& marks,
                   const PartTest& test) {
  Region kept(region.scan());
  with_parts(region, links, marks, writes(kept.bits()), [&](Parts parts) {
    const std::vector<PartSums> all = parts.measure<PartSums>(marks);
    std::int64_t largest = 0;
    for (const PartSums& part : all) largest = std::max(largest, part.voxels);
    std::vector<std::uint8_t> is_kept(all.size() + 1);
    std::ranges::transform(all, is_kept.begin(),
                           [&](const PartSums& part) { return test(part, largest); });
    parts.keep(is_kept, kept);
  });
  return kept;
}

Region parts_touching(const Region& region, Links links, const Region& mark) {
  Region kept(region.scan());
  with_parts(region, links, {mark}, writes(kept.bits()),
             [&](const Parts& parts) { parts.keep_touching(mark, kept); });
  return kept;
}

Region filled(const Region& region, Links links) {
  return ~parts_touching(~region, links, faces_of(region.scan(), links.axes()));
}

Volume<std::uint32_t> zero_numbers(const Scan& scan) {
  Volume<std::uint32_t> numbers = scan.make<std::uint32_t>();
  Footprint footprint = scan.footprint({writes(numbers)});
  footprint.is_sparse = true;
  scan.queue->run(footprint, [&](const Slab& slab) {
    slab.clear(slab[numbers], slab.patch.plane * sizeof(std::uint32_t));
  });
  return numbers;
}

std::vector<PlacedSums> place_parts(const Region& region, Links links,
                                    const std::vector<Region>& marks, std::size_t first,
                                    const Volume<std::uint32_t>& numbers) {
  std::vector<PlacedSums> placed;
  with_parts(region, links, marks, updates(numbers), [&](Parts parts) {
    placed = parts.measure<PlacedSums>(marks);
    if (numbers.count() > 0) parts.write(first, numbers);
  });
  return placed;
}

Vector3 centre_of(const Region& region) {
  Vector3 sums{};
  std::int64_t voxels = 0;
  for (const PlacedSums& part : place_parts(region, {}, {}, 1, {})) {
    voxels += part.voxels;
    for (std::size_t axis = 0; axis < 3; ++axis)
      sums[axis] += static_cast<double>(part.index_sums[axis]);
  }
  return 1 / static_cast<double>(voxels) * sums;
}

}  // namespace voxseg
