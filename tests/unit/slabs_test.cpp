#include "core/schedule/slabs.hpp"

#include <algorithm>
#include <random>

#include "core/schedule/row_colour.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

/// For each row, the slab that updates it in one phase of a sweep, or -1.
std::vector<int> owners_in(const std::vector<Box>& slabs, const Extent& extent, Range colours,
                           std::vector<int>& visits) {
  std::vector<int> owners(extent.rows(), -1);
  for (std::size_t slab = 0; slab < slabs.size(); ++slab) {
    for (std::size_t colour = colours.begin; colour < colours.end; ++colour) {
      const RowColour rows(slabs[slab], static_cast<int>(colour));
      for (std::size_t row = 0; row < rows.count(); ++row) {
        owners.at(rows.z(row) * extent.y + rows.y(row)) = static_cast<int>(slab);
        ++visits[rows.z(row) * extent.y + rows.y(row)];
      }
    }
  }
  return owners;
}

bool has_racing_neighbours(const std::vector<int>& owners, const Extent& extent) {
  for (std::size_t row = 0; row < owners.size(); ++row) {
    const Box around = with_halo(
        {{row % extent.y, row % extent.y + 1}, {row / extent.y, row / extent.y + 1}}, extent);
    for (std::size_t i = 0; i < around.rows(); ++i) {
      const int other = owners[(around.z.begin + i / around.y.size()) * extent.y + around.y.begin +
                               i % around.y.size()];
      if (owners[row] >= 0 && other >= 0 && other != owners[row]) return true;
    }
  }
  return false;
}

TEST_CASE(
    "slabs fit, a sweep visits each row once, and no two slabs change neighbouring rows together") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const Extent extent{1, 1 + random() % 14, 1 + random() % 14};
    const std::size_t most_rows = 9 + random() % extent.rows();
    CAPTURE(to_string(extent), most_rows);
    const std::vector<Box> slabs = cut_into_slabs(extent, most_rows);
    REQUIRE(!slabs.empty());
    for (const Box& slab : slabs) REQUIRE(with_halo(slab, extent).rows() <= most_rows);
    std::vector<int> visits(extent.rows());
    for (const Range colours : colour_phases(slabs, extent)) {
      REQUIRE_FALSE(has_racing_neighbours(owners_in(slabs, extent, colours, visits), extent));
    }
    REQUIRE(std::ranges::count(visits, 1) == std::ssize(visits));
  }
  CHECK(cut_into_slabs({1, 5, 5}, 8).empty());
}

TEST_CASE("slabs fit with a wider halo too, and cover the volume") {
  std::mt19937 random(2);
  for (int trial = 0; trial < 500; ++trial) {
    const Extent extent{1, 1 + random() % 30, 1 + random() % 30};
    const std::size_t reach = random() % 5;
    const std::size_t most_rows = (2 * reach + 1) * (2 * reach + 1) + random() % extent.rows();
    std::size_t rows = 0;
    for (const Box& slab : cut_into_slabs(extent, most_rows, reach)) {
      REQUIRE(with_halo(slab, extent, reach).rows() <= most_rows);
      rows += slab.rows();
    }
    REQUIRE(rows == extent.rows());
  }
}

}  // namespace
}  // namespace voxseg::test
