#include "core/ops/lists/lists.hpp"

#include <bit>
#include <utility>

namespace voxseg {

Table<std::uint32_t> list_marked(Queue& queue, const Table<const std::uint32_t>& words,
                                 std::size_t most) {
  std::vector<std::uint32_t> ranks = queue.read(words);
  std::uint32_t marked = 0;
  cpu::run_with_fastest([&] {
    for (std::uint32_t& own : ranks) marked += std::popcount(std::exchange(own, marked));
  });
  if (marked == 0) return queue.make_table<std::uint32_t>(0);
  const auto stride = static_cast<std::uint32_t>(divide_up(marked, most));
  Table<std::uint32_t> indices = queue.make_table<std::uint32_t>(divide_up(marked, stride));
  queue.run_on_tables(0, [&](const Slab& slab) {
    apply(
        ListMarked{
            {words.size()}, words.data(), slab.send<std::uint32_t>(ranks), stride, indices.data()},
        slab);
  });
  return indices;
}

std::vector<float> listed_values(Queue& queue, const Table<const float>& arrays, std::size_t count,
                                 const Table<const std::uint32_t>& indices) {
  std::vector<float> values;
  queue.run_on_tables(0, [&](const Slab& slab) {
    const GatherListed op{{indices.size()},      indices.data(),
                          arrays.data(),         static_cast<std::uint32_t>(count),
                          arrays.size() / count, slab.scratch<float>(count * indices.size())};
    apply(op, slab);
    values = slab.fetch(op.values, count * indices.size());
  });
  return values;
}

}  // namespace voxseg
