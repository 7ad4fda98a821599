#include "core/device/slabs.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "core/ops/sweep/strips.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

/// For each row, the slab that updates it in one phase of a sweep, or -1.
std::vector<int> owners_in(const std::vector<Box>& slabs, const Extent& extent, Range colours,
                           std::vector<int>& visits) {
  std::vector<int> owners(extent.rows(), -1);
  for (std::size_t slab = 0; slab < slabs.size(); ++slab) {
    for (const Strips& rows : strips_of(slabs[slab], colours, 2)) {
      for (std::uint32_t row = 0; row < rows.count(); ++row) {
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
        {{row % extent.y, row % extent.y + 1}, {row / extent.y, row / extent.y + 1}}, extent, 1);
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
    const std::vector<Box> slabs = cut_into_slabs(extent, most_rows, 1);
    REQUIRE(!slabs.empty());
    for (const Box& slab : slabs) REQUIRE(with_halo(slab, extent, 1).rows() <= most_rows);
    std::vector<int> visits(extent.rows());
    for (const Range colours : colour_phases(slabs, extent)) {
      REQUIRE_FALSE(has_racing_neighbours(owners_in(slabs, extent, colours, visits), extent));
    }
    REQUIRE(std::ranges::count(visits, 1) == std::ssize(visits));
  }
  CHECK(cut_into_slabs({1, 5, 5}, 8, 1).empty());
}

/// StageLog follow one another, and so do a strip's turns; a stage's strips run in any order.
struct Visit {
  std::size_t stage;
  std::uint32_t strip;
  std::uint32_t turn;

  [[nodiscard]] bool precedes(const Visit& other) const {
    return stage < other.stage ||
           (stage == other.stage && strip == other.strip && turn < other.turn);
  }
};

std::map<std::pair<std::size_t, std::size_t>, Visit> visits_by_row(const Box& box,
                                                                   std::size_t period) {
  std::map<std::pair<std::size_t, std::size_t>, Visit> visits;
  const std::vector<Strips> stages = strips_of(box, {0, kRowColours}, period);
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    const Strips& strips = stages[stage];
    for (std::uint32_t strip = 0; strip < strips.count(); ++strip) {
      for (std::uint32_t turn = 0; turn < strips.rows_each; ++turn) {
        const std::pair row(strips.y(strip) + strips.offset(turn), strips.z(strip));
        if (row.first < box.y.end) REQUIRE(visits.emplace(row, Visit{stage, strip, turn}).second);
      }
    }
  }
  return visits;
}

TEST_CASE("strips visit each row once, after its neighbours of an earlier colour") {
  const std::size_t period = GENERATE(2, 4, 16);
  for (std::size_t height = 1; height < 36; ++height) {
    CAPTURE(period, height);
    const Box box{{0, height}, {height % 2, 2 + height % 3}};
    const auto visits = visits_by_row(box, period);
    REQUIRE(visits.size() == box.rows());
    const auto colour = [](auto row) { return row.first % 2 + 2 * (row.second % 2); };
    const auto is_near = [](std::size_t a, std::size_t b) { return a <= b + 1 && b <= a + 1; };
    for (const auto& [row, visit] : visits) {
      for (const auto& [other, later] : visits) {
        if (is_near(row.first, other.first) && is_near(row.second, other.second) &&
            colour(row) < colour(other))
          REQUIRE(visit.precedes(later));
      }
    }
  }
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
