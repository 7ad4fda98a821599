// Labels grow into a region layer by layer. The first layers take a pass over the volume each. A
// winding channel can have as many layers as voxels, so the host follows the rest as a front.
#include <utility>

#include "core/ops/apply.hpp"
#include "core/ops/region/region.hpp"

namespace voxseg {
namespace {

/// They absorb whatever is up to twice as many voxels thick, as small components nearly always are.
constexpr int kMostAbsorbingPasses = 16;

/// A breadth-first search in the host's memory, which visits each waiting voxel once.
void absorb_by_front(const Patch& patch, const OverWords& words, Word* waiting, Label* labels) {
  const Absorb rule{words, waiting, labels, nullptr, nullptr};
  std::vector<Word> unseen(waiting, waiting + words.items);
  std::vector<Site> front;
  const auto take = [&](std::span<Word> bits, Site site) {
    const Word bit = Word{1} << site.x % kWordVoxels;
    Word& word = bits[words.word_of(patch, site)];
    return (std::exchange(word, word & ~bit) & bit) != 0;
  };
  for (std::uint64_t item = 0; item < words.items; ++item) {
    for (Word word = waiting[item]; word != 0; word &= word - 1) {
      const Site site = words.site_of(patch, item) + Site{lowest_bit(word), 0, 0};
      if (rule.commonest_around(patch, site) != kOutside && take(unseen, site))
        front.push_back(site);
    }
  }
  for (std::vector<Site> next; !front.empty(); front.swap(next), next.clear()) {
    throw_if_stopped();
    // A layer waits until all of it has its labels, so that its order does not matter.
    for (const Site site : front) labels[patch.index(site)] = rule.commonest_around(patch, site);
    for (const Site site : front) {
      take({waiting, words.items}, site);
      for (int face = 0; face < kFaces; ++face) {
        const Site other = site + face_offset(face);
        if (patch.holds(other) && take(unseen, other)) next.push_back(other);
      }
    }
  }
}

void absorb_on_host(const Region& region, const Volume<Label>& labels) {
  Footprint footprint = region.scan().footprint({reads(region.bits()), updates(labels)});
  footprint.is_sparse = true;
  region.scan().queue->run(footprint, [&](const Slab& slab) {
    const OverWords words = own_words(slab);
    std::vector<Word> waiting = slab.fetch(slab[region.bits()], words.items);
    if (slab.stream == nullptr)
      return absorb_by_front(slab.patch, words, waiting.data(), slab[labels]);
    std::vector<Label> copy = slab.fetch(slab[labels], slab.patch.plane);
    absorb_by_front(slab.patch, words, waiting.data(), copy.data());
    slab.stream->copy(slab[labels], copy.data(), copy.size(), Direction::to_gpu);
  });
}

}  // namespace

void absorb(Region region, const Volume<Label>& labels) {
  const Scan scan = region.scan();
  for (int pass = 0; pass < kMostAbsorbingPasses; ++pass) {
    const Region left(scan);
    Footprint footprint =
        scan.footprint({reads(region.bits()), updates(labels), writes(left.bits())}, 1, 1);
    footprint.reads_labels = false;
    const std::int64_t absorbed = scan.queue->run(footprint, [&](const Slab& slab) {
      apply(Absorb{own_words(slab), slab[region.bits()], slab[labels], slab[left.bits()],
                   slab.counters},
            slab);
    })[0];
    if (absorbed == 0) return;
    region = left;
  }
  absorb_on_host(region, labels);
}

}  // namespace voxseg
