#include "core/ops/node_voxels/node_voxels.hpp"

#include "core/ops/lists/lists.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {
namespace {

/// See `NumberVoxels`.
Table<const std::uint64_t> number_voxels(Queue& queue, const NodesInScan& nodes,
                                         const Extent& extent, const std::uint32_t* listed,
                                         std::size_t count) {
  const Table<std::uint64_t> voxels = queue.make_table<std::uint64_t>(count);
  queue.run_on_tables(0, [&](const Slab& slab) {
    apply(NumberVoxels{{count}, nodes, listed, size_of(extent), voxels.data()}, slab);
  });
  return voxels;
}

}  // namespace

NodesInScan nodes_in_scan(const Lattice3& lattice, const Affine& to_lattice, const Bounds& valid) {
  return {lattice, FloatAffine::of(translated_by({0.5, 0.5, 0.5}) * to_lattice.inverse()),
          Float3::of(valid.low), Float3::of(valid.high + Vector3{1, 1, 1})};
}

LatticeVoxels voxels_at_nodes(Queue& queue, const NodesInScan& nodes, const Extent& extent,
                              MarkedCells wanted) {
  Table<const std::uint8_t> marks;
  if (wanted.marks != nullptr) marks = queue.share(std::span(wanted.marks, wanted.lattice.nodes()));
  const Table<const std::uint32_t> listed = indices_where(
      queue, nodes.lattice.nodes(), IsNodeWanted{nodes, {wanted.lattice, marks.data()}});
  return {nodes.lattice, listed, number_voxels(queue, nodes, extent, listed.data(), listed.size())};
}

Table<const std::uint64_t> voxels_at_all_nodes(Queue& queue, const NodesInScan& nodes,
                                               const Extent& extent) {
  return number_voxels(queue, nodes, extent, nullptr, nodes.lattice.nodes());
}

}  // namespace voxseg
