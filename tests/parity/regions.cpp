#include "tests/parity/regions.hpp"

#include <random>

#include "core/ops/filter/filter.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/ops/parts/parts.hpp"
#include "core/ops/sample/sample.hpp"
#include "core/ops/spikes/spikes.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

using Flags = std::vector<Label>;
constexpr Vector3 kSpacing{0.7, 1, 1.9};

/// A pattern on a device, whose samples are random.
struct Pitch {
  Pitch(Device& device, const Extent& extent, Pattern pattern)
      : drawn(draw_pattern(extent, pattern)),
        image(image_of(extent)),
        queue(device.open({extent, 20}, SIZE_MAX)),
        scan(upload(*queue, image)),
        region(select(scan, queue->upload(extent, std::span(drawn)), 1, 1)),
        patch{drawn.data(),
              site_of(extent.voxels() - 1, extent) + Site{1, 1, 1},
              {},
              static_cast<std::uint32_t>(extent.x),
              extent.voxels()} {}

  static Image image_of(const Extent& extent) {
    std::mt19937 random(5);
    Buffer<std::uint16_t> codes(extent.voxels());
    for (std::uint16_t& code : codes) code = static_cast<std::uint16_t>(random() % 3000);
    Image image{{extent, {{{kSpacing[0], 0, 0}, {0, kSpacing[1], 0}, {0, 0, kSpacing[2]}}}},
                std::move(codes),
                {{}},
                Buffer<Label>(extent.voxels())};
    std::ranges::fill(image.labels, 2);
    return image;
  }

  template <class T>
  [[nodiscard]] std::vector<T> download(const Volume<T>& volume) const {
    std::vector<T> values(drawn.size());
    queue->download(volume, std::span(values));
    return values;
  }

  /// As `drawn`.
  [[nodiscard]] Flags flags(const Region& own) const {
    const Volume<Label> labels = with_own_labels(scan).labels;
    paint(own, 1, labels);
    return download(labels);
  }

  template <class Value>
  [[nodiscard]] auto each(const Value& value) const {
    std::vector<decltype(value(Site{}))> values;
    for (std::size_t i = 0; i < drawn.size(); ++i) values.push_back(value(patch.site_of(i)));
    return values;
  }

  Flags drawn;
  Image image;
  std::unique_ptr<Queue> queue;
  Scan scan;
  Region region;
  Patch patch;
};

/// `label` spreads by the ball.
Flags spread(const Pitch& pitch, Label label, double mm) {
  return pitch.each([&](Site site) -> Label {
    const auto reach = [&](std::size_t axis) { return static_cast<int>(mm / kSpacing[axis]); };
    for (int z = -reach(2); z <= reach(2); ++z) {
      for (int y = -reach(1); y <= reach(1); ++y) {
        for (int x = -reach(0); x <= reach(0); ++x) {
          if (pitch.patch.label(site + Site{x, y, z}) == label &&
              length({x * kSpacing[0], y * kSpacing[1], z * kSpacing[2]}) <= mm)
            return label;
        }
      }
    }
    return 3 - label;
  });
}

/// The parts with that label, numbered from 1 by flooding.
std::vector<std::uint32_t> flood(const Pitch& pitch, Label label, Links links) {
  const Patch& patch = pitch.patch;
  std::vector<std::uint32_t> numbers(pitch.drawn.size());
  std::uint32_t count = 0;
  for (std::size_t first = 0; first < numbers.size(); ++first) {
    if (pitch.drawn[first] != label || numbers[first] != 0) continue;
    numbers[first] = ++count;
    for (std::vector<Site> front{patch.site_of(first)}; !front.empty();) {
      const Site site = front.back();
      front.pop_back();
      for (int i = 0; i < kCubeVoxels; ++i) {
        const Site step = cube_offset(i);
        const int axes = std::abs(step.x) + std::abs(step.y) + std::abs(step.z);
        const bool is_linked =
            axes <= links.neighbors / 10 + 1 &&
            !(links.sliced > 0 && std::array{step.x, step.y, step.z}[*links.sliced] != 0);
        if (is_linked && patch.label(site + step) == label &&
            std::exchange(numbers[patch.index(site + step)], count) == 0)
          front.push_back(site + step);
      }
    }
  }
  return numbers;
}

void check_morphology(const Pitch& pitch) {
  CHECK((pitch.flags(pitch.region) == pitch.drawn));
  CHECK(voxels_in(pitch.region) == std::ranges::count(pitch.drawn, 1));
  CHECK(voxels_in(~pitch.region) == std::ranges::count(pitch.drawn, 2));
  for (const double mm : {0.8, 2.35}) {
    CHECK((pitch.flags(dilated(pitch.region, mm)) == spread(pitch, 1, mm)));
    CHECK((pitch.flags(eroded(pitch.region, mm)) == spread(pitch, 2, mm)));
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    for (const int steps : {-19, -1, 2, 35}) {
      CAPTURE(axis, steps);
      std::vector<Label> expected(pitch.drawn.size());
      for (std::size_t i = 0; i < expected.size(); ++i)
        expected[i] = pitch.patch.label(pitch.patch.site_of(i) + along(axis, -steps)) == 1 ? 1 : 2;
      const Region moved = shifted(pitch.region, axis, steps);
      CHECK((pitch.flags(moved) == expected));
      CHECK(voxels_in(moved) == std::ranges::count(expected, 1));
    }
  }
}

void check_parts(const Pitch& pitch, Links links) {
  CAPTURE(links.neighbors, links.sliced.value_or(3));
  const std::vector<std::uint32_t> expected = flood(pitch, 1, links);
  const Volume<std::uint32_t> numbers = zero_numbers(pitch.scan);
  const std::vector<PlacedSums> parts =
      place_parts(pitch.region, links, {at_least(pitch.scan, 1000)}, 1, numbers);
  REQUIRE((pitch.download(numbers) == expected));
  REQUIRE(parts.size() == std::ranges::max(expected));
  // The voxels, the marked ones, the sums along x and z, and the last and the first along x.
  std::vector<std::array<std::int64_t, 6>> sums(parts.size() + 1, {0, 0, 0, 0, 0, INT32_MAX});
  const auto& codes = std::get<Buffer<std::uint16_t>>(pitch.image.samples);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Site site = pitch.patch.site_of(i);
    auto& own = sums[expected[i]];
    own = {own[0] + 1,
           own[1] + (codes[i] >= 1000 ? 1 : 0),
           own[2] + site.x,
           own[3] + site.z,
           std::max<std::int64_t>(own[4], site.x),
           std::min<std::int64_t>(own[5], site.x)};
  }
  CHECK(std::ranges::equal(parts, std::span(sums).subspan(1), {}, [](const PlacedSums& part) {
    return std::array<std::int64_t, 6>{part.voxels,        part.marked[0], part.index_sums[0],
                                       part.index_sums[2], part.last[0],   ~part.not_first[0]};
  }));
  const auto is_chosen = [](std::int64_t voxels, std::int64_t marked) {
    return (voxels + 2 * marked) % 3 == 0;
  };
  const Region chosen = parts_where(
      pitch.region, links, {pitch.region, at_least(pitch.scan, 1000)},
      [&](const PartSums& part, std::int64_t) { return is_chosen(part.voxels, part.marked[1]); });
  CHECK((pitch.flags(chosen) == pitch.each([&](Site site) -> Label {
    const std::uint32_t part = expected[pitch.patch.index(site)];
    return part != 0 && is_chosen(sums[part][0], sums[part][1]) ? 1 : 2;
  })));
}

void check_filling(const Pitch& pitch, Links links) {
  const std::vector<std::uint32_t> rest = flood(pitch, 2, links);
  std::vector<bool> is_open(rest.size() + 1);
  for (std::size_t i = 0; i < rest.size(); ++i) {
    const Site site = pitch.patch.site_of(i);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::size_t size = pitch.scan.grid.extent.axes()[axis];
      const std::size_t at = std::array{site.x, site.y, site.z}[axis];
      if (rest[i] != 0 && links.sliced != axis && size > 1 && (at == 0 || at + 1 == size))
        is_open[rest[i]] = true;
    }
  }
  CHECK((pitch.flags(filled(pitch.region, links)) == pitch.each([&](Site site) -> Label {
    return is_open[rest[pitch.patch.index(site)]] ? 2 : 1;
  })));
}

/// Labels of 1 to 3 grow into the region.
void check_absorbing(const Pitch& pitch, const Region& region) {
  const Volume<Label> labels = with_own_labels(pitch.scan).labels;
  paint(at_least(pitch.scan, 1000), 1, labels);
  paint(at_least(pitch.scan, 2000), 3, labels);
  Flags expected = pitch.download(labels);
  for (Flags waits = pitch.flags(region), before; waits != before;) {
    before = waits;
    for (std::size_t i = 0; i < waits.size(); ++i) {
      std::array<int, 4> votes{};
      for (int face = 0; face < kFaces && before[i] == 1; ++face) {
        const Site other = pitch.patch.site_of(i) + face_offset(face);
        if (pitch.patch.holds(other) && before[pitch.patch.index(other)] == 2)
          ++votes[expected[pitch.patch.index(other)]];
      }
      if (std::ranges::max(votes) == 0) continue;
      expected[i] = static_cast<Label>(std::ranges::max_element(votes) - votes.begin());
      waits[i] = 2;
    }
  }
  absorb(region, labels);
  CHECK((pitch.download(labels) == expected));
}

/// Only the rest of the pattern is inside.
void check_filters(const Pitch& pitch) {
  if (voxels_in(~pitch.region) == 0) return;
  const Scan scan = masked(pitch.scan, ~pitch.region);
  const auto& codes = std::get<Buffer<std::uint16_t>>(pitch.image.samples);
  const auto level = [&](Site site, int otherwise) {
    return pitch.patch.label(site) == 2 ? codes[pitch.patch.index(site)] + 7 : otherwise;
  };
  const Volume<Level> levels = levels_of(scan, 7);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    CHECK((pitch.download(blurred(scan, levels, axis)) == pitch.each([&](Site site) {
      const int own = level(site, 0);
      const int sum = level(site + along(axis, -1), own) + level(site + along(axis, 1), own);
      return static_cast<Level>(own == 0 ? 0 : (sum + 2 * own + 2) / 4);
    })));
  }
  const std::array<Site, 3> offsets{{{3, 0, 0}, {-70, 1, 0}, {-2, -2, 1}}};
  const Region exceeded = exceeded_in(at_least(pitch.scan, 500), levels, offsets, {50, 3});
  CHECK((pitch.flags(exceeded) == pitch.each([&](Site site) -> Label {
    const int own = level(site, 0);
    int most = 0;
    for (const Site offset : offsets) most = std::max(most, level(site + offset, own) - own);
    return codes[pitch.patch.index(site)] >= 500 && 3 * most > own - 50 ? 1 : 2;
  })));
  CHECK((pitch.flags(samples_from(scan, 999.5, 1200)) == pitch.each([&](Site site) -> Label {
    return level(site, 0) >= 1007 && level(site, 0) < 1207 ? 1 : 2;
  })));
  const Volume<std::uint16_t> calm(despiked(scan, std::array{300.0F}).samples);
  CHECK((pitch.download(calm) == pitch.each([&](Site site) {
    std::vector<int> around(kFaces);
    for (int face = 0; face < kFaces; ++face) around[face] = level(site + face_offset(face), 0);
    std::erase(around, 0);
    std::ranges::sort(around);
    int own = level(site, 0);
    if (own == 0) return std::uint16_t{0};
    if (around.size() >= 3 && (own > around.end()[-2] + 300 || own < around[1] - 300))
      own = std::clamp(own, around[1], around.end()[-2]);
    return static_cast<std::uint16_t>(own - 7);
  })));
}

}  // namespace

std::vector<Extent> region_extents() {
  return {{1, 1, 1}, {1, 9, 30}, {64, 21, 1}, {37, 15, 12}, {131, 18, 17}};
}

std::vector<Label> draw_pattern(const Extent& extent, Pattern pattern) {
  std::mt19937 random(static_cast<unsigned>(extent.x));
  const auto has = [&](Site at) -> bool {
    if (pattern == Pattern::sparse) return random() % 40 == 0;
    if (pattern == Pattern::half) return random() % 100 < 36;
    if (pattern == Pattern::dense) return random() % 100 < 80;
    if (pattern == Pattern::blobs) return (at.x / 9 * 7 + at.y / 4 * 3 + at.z / 3) % 5 < 3;
    const int right = static_cast<int>(extent.x) - 1 - at.x;
    const int top = static_cast<int>(extent.y) - 1 - at.y;
    if (pattern == Pattern::comb) return at.x % 4 == 0 || (at.x % 4 == 2 && top > 1) || top == 0;
    // Rings, each cut open and joined to the next. Every second slice joins them at one voxel.
    const int ring = std::min({at.x, at.y, right, top});
    const bool is_cut = at.x == ring && at.y == ring + 1;
    return at.z % 2 == 1 ? at.x + at.y == 0 : (ring % 2 == 0) != is_cut;
  };
  std::vector<Label> labels(extent.voxels());
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = has(site_of(i, extent)) ? 1 : 2;
  return labels;
}

Usage check_regions(Device& device, const Extent& extent) {
  Usage usage;
  for (const Pattern pattern : {Pattern::sparse, Pattern::half, Pattern::dense, Pattern::spiral,
                                Pattern::comb, Pattern::blobs}) {
    CAPTURE(to_string(extent), static_cast<int>(pattern));
    const Pitch pitch(device, extent, pattern);
    check_morphology(pitch);
    for (const Links links : {Links{6}, Links{18}, Links{26}, Links{26, 1}})
      check_parts(pitch, links);
    for (const Links links : {Links{}, Links{6, 0}, Links{6, 1}, Links{6, 2}})
      check_filling(pitch, links);
    check_absorbing(pitch, pitch.region);
    // From a few voxels at the ends it takes so many layers that the host follows a front.
    if (pattern == Pattern::sparse)
      check_absorbing(pitch, ~(pitch.region & faces_of(pitch.scan, {true, false, false})));
    check_filters(pitch);
    usage = pitch.queue->usage();
  }
  return usage;
}

}  // namespace voxseg::test
