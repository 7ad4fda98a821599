#include "core/ops/mask/mask.hpp"

#include "core/base/error.hpp"
#include "core/ops/apply.hpp"
#include "core/ops/mask/arithmetic.hpp"

namespace voxseg {
namespace {

void keep_where(const Scan& scan, const Volume<Label>& mask, const Volume<Label>& kept,
                bool is_inverted = false) {
  scan.queue->run(scan.footprint({reads(mask), writes(kept)}), [&](const Slab& slab) {
    apply(KeepWhere{slab[mask], is_inverted, slab[kept]}, slab);
  });
}

std::shared_ptr<const Domain> domain_of(const Scan& scan) {
  const Extent extent = scan.grid.extent;
  std::vector<std::uint8_t> is_occupied(Domain::bands(extent));
  const auto counts = scan.queue->run(scan.footprint({}, 0, 1), [&](const Slab& slab) {
    const CountInside op{slab.zeros<std::uint8_t>(is_occupied.size()),
                         static_cast<std::uint32_t>(extent.y), Domain::band_bits(extent)};
    apply(op, slab);
    const std::size_t first = slab.own_row(0) >> op.band_bits;
    const std::size_t last = slab.own_row(slab.own.rows() - 1) >> op.band_bits;
    const std::vector<std::uint8_t> found = slab.fetch(op.is_occupied + first, last + 1 - first);
    for (std::size_t i = 0; i < found.size(); ++i) is_occupied[first + i] |= found[i];
  });
  if (counts[0] == 0) {
    throw input_error("no voxel is left to segment: all are masked out, NaN, infinite or padding",
                      "Check that this is the right volume, and the right mask if there is one");
  }
  return std::make_shared<Domain>(extent, is_occupied, counts[0]);
}

Scan narrowed(Scan scan, const Volume<Label>& mask, bool is_inverted) {
  const Volume<Label> kept = scan.make<Label>();
  keep_where(scan, mask, kept, is_inverted);
  return with_labels(std::move(scan), kept);
}

}  // namespace

void on_cpu(const CountInside& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site start) {
    std::uint32_t count = 0;
    for (const Label label : std::span(patch.labels + patch.index(start), patch.size.x))
      count += label != kOutside ? 1 : 0;
    if (count > 0)
      std::atomic_ref(op.is_occupied[op.band_of(start)]).store(1, std::memory_order_relaxed);
    return count;
  });
}

Scan upload(Queue& queue, Image& image, std::span<const Label> mask) {
  const Extent extent = image.grid.extent;
  const auto upload_samples = [&](auto& samples) -> AnyVolume {
    return queue.upload(extent, samples.span());
  };
  Scan scan{&queue,
            image.grid,
            image.calibrations,
            std::visit(upload_samples, image.samples),
            queue.upload(extent, image.labels.span()),
            nullptr};
  if (!mask.empty()) keep_where(scan, queue.upload(extent, mask), scan.labels);
  scan.domain = domain_of(scan);
  return scan;
}

Scan with_labels(Scan scan, const Volume<Label>& labels) {
  scan.labels = labels;
  scan.domain = nullptr;
  scan.domain = domain_of(scan);
  return scan;
}

Scan masked(Scan scan, const Volume<Label>& mask) {
  return narrowed(std::move(scan), mask, false);
}

Scan without(Scan scan, const Volume<Label>& ignored) {
  return ignored.count() == 0 ? scan : narrowed(std::move(scan), ignored, true);
}

void adopt_labels(const Scan& scan, const Volume<Label>& labels) {
  if (labels.is(scan.labels)) return;
  Scan giver = scan;
  giver.labels = labels;
  keep_where(giver, scan.labels, scan.labels);
}

Scan with_own_labels(Scan scan) {
  const Volume<Label> copy = scan.make<Label>();
  keep_where(scan, scan.labels, copy);
  scan.labels = copy;
  return scan;
}

}  // namespace voxseg
