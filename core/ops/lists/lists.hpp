// Lists of indices that stay on a queue's device.
#pragma once

#include "core/device/queue.hpp"
#include "core/ops/apply.hpp"
#include "core/ops/lists/arithmetic.hpp"

namespace voxseg {

/// The rest of `indices_where`, from the words of `MarkIndices`.
Table<std::uint32_t> list_marked(Queue& queue, const Table<const std::uint32_t>& words,
                                 std::size_t most);

/// The indices below `count` that pass the test, rising. If they are more than `most`, it takes
/// every so many, as `at_most_of` does.
template <class Test>
Table<std::uint32_t> indices_where(Queue& queue, std::size_t count, const Test& test,
                                   std::size_t most = UINT32_MAX) {
  const Table<std::uint32_t> words = queue.make_table<std::uint32_t>(divide_up(count, kWordItems));
  queue.run_on_tables(0, [&](const Slab& slab) {
    apply(MarkIndices<Test>{{words.size()}, test, static_cast<std::uint32_t>(count), words.data()},
          slab);
  });
  return list_marked(queue, words, most);
}

/// The table holds `count` arrays in turn, and so does the result.
std::vector<float> listed_values(Queue& queue, const Table<const float>& arrays, std::size_t count,
                                 const Table<const std::uint32_t>& indices);

}  // namespace voxseg
