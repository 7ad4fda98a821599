#include "core/ops/sample/sample.hpp"

#include <bit>

#include "core/ops/apply.hpp"

namespace voxseg {
namespace {

void run_sparse(const Scan& scan, const AnyVolume& volume,
                const std::function<void(const Slab&)>& form) {
  Footprint footprint = scan.footprint({reads(volume)});
  footprint.is_sparse = true;
  scan.queue->run(footprint, form);
}

AtVoxels listed(const Slab& slab, std::span<const std::uint64_t> voxels) {
  return {{voxels.size()}, slab.send(voxels)};
}

template <class T>
std::vector<T> gather(const Scan& scan, const Volume<T>& volumes, const VoxelList& voxels) {
  std::vector<T> values(voxels.size() * volumes.count());
  if (values.empty()) return values;
  for_some(scan, volumes, voxels, [&](const Slab& slab, const AtVoxels& some, std::size_t first) {
    const std::size_t count = some.items * volumes.count();
    const Gather<T> op{some, slab[volumes], static_cast<std::uint32_t>(volumes.count()),
                       slab.scratch<T>(count)};
    apply(op, slab);
    place_some(slab.fetch(op.values, count), first, voxels.size(), values);
  });
  return values;
}

}  // namespace

Site size_of(const Extent& extent) {
  return {static_cast<std::int32_t>(extent.x), static_cast<std::int32_t>(extent.y),
          static_cast<std::int32_t>(extent.z)};
}

Site site_of(std::uint64_t voxel, const Extent& extent) {
  return unpadded(size_of(extent)).site_of(voxel);
}

void for_some(const Scan& scan, const AnyVolume& volume, const VoxelList& voxels,
              const std::function<void(const Slab&, const AtVoxels&, std::size_t)>& form) {
  constexpr std::size_t kMostBytes = std::size_t{8} << 20;
  const std::size_t most = kMostBytes / (12 + sizeof(float) * volume.count());
  for (std::size_t first = 0; first < voxels.size(); first += most) {
    const auto some = std::span(voxels).subspan(first, std::min(most, voxels.size() - first));
    run_sparse(scan, volume, [&](const Slab& slab) { form(slab, listed(slab, some), first); });
  }
}

VoxelList sample_voxels(const Scan& scan, std::size_t wanted) {
  const std::size_t stride = divide_up(scan.domain->inside_voxels(), wanted);
  const std::size_t all = scan.grid.extent.voxels();
  PickVoxels op{{divide_up(divide_up(all, stride), PickVoxels::kItemRuns)}, all, stride, nullptr};
  std::vector<std::uint32_t> words;
  run_sparse(scan, {}, [&](const Slab& slab) {
    op.words = slab.scratch<std::uint32_t>(op.items);
    apply(op, slab);
    words = slab.fetch(op.words, op.items);
  });
  VoxelList voxels;
  for (std::size_t item = 0; item < words.size(); ++item) {
    for (std::uint32_t word = words[item]; word != 0; word &= word - 1)
      voxels.push_back(item * PickVoxels::kItemRuns + std::countr_zero(word));
  }
  for_pieces(voxels.size(), 4096, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) voxels[i] = op.voxel_of(voxels[i]);
  });
  return voxels;
}

std::vector<float> samples_at(const Scan& scan, const VoxelList& voxels) {
  if (scan.has_floats()) return gather(scan, Volume<float>(scan.samples), voxels);
  const std::vector<std::uint16_t> codes =
      gather(scan, Volume<std::uint16_t>(scan.samples), voxels);
  return {codes.begin(), codes.end()};
}

std::vector<std::uint8_t> bytes_at(const Scan& scan, const Volume<std::uint8_t>& volumes,
                                   const VoxelList& voxels) {
  return gather(scan, volumes, voxels);
}

VoxelList voxels_inside(const Scan& scan, const VoxelList& voxels) {
  const std::vector<Label> labels = bytes_at(scan, scan.labels, voxels);
  VoxelList inside;
  for (std::size_t i = 0; i < voxels.size(); ++i) {
    if (labels[i] != kOutside) inside.push_back(voxels[i]);
  }
  return inside;
}

std::vector<double> residuals_at(const Scan& scan, std::span<const Tap<double>> taps,
                                 const VoxelList& voxels) {
  std::vector<double> sizes(voxels.size() * scan.channels());
  run_sparse(scan, scan.samples, [&](const Slab& slab) {
    const Residuals op{listed(slab, voxels),
                       slab.samples(scan.samples),
                       static_cast<std::uint32_t>(scan.channels()),
                       slab.send(taps),
                       static_cast<std::uint32_t>(taps.size()),
                       slab.scratch<double>(sizes.size())};
    apply(op, slab);
    sizes = slab.fetch(op.sizes, sizes.size());
  });
  return sizes;
}

Neighbourhoods neighbourhoods_at(const Scan& scan, std::span<const Window> windows,
                                 std::span<const double> channel_sds, const VoxelList& voxels) {
  const std::size_t count = voxels.size();
  const std::size_t values = count * scan.channels();
  Neighbourhoods found;
  run_sparse(scan, scan.samples, [&](const Slab& slab) {
    const SampleNeighbourhoods op{listed(slab, voxels),        scan.clamped(slab, windows),
                                  slab.send(channel_sds),      slab.scratch<double>(count),
                                  slab.scratch<float>(values), slab.scratch<float>(values),
                                  slab.scratch<Label>(count)};
    apply(op, slab);
    found = {slab.fetch(op.roughness, count), slab.fetch(op.own, values),
             slab.fetch(op.local_means, values), slab.fetch(op.labels, count)};
  });
  return found;
}

}  // namespace voxseg
