#include "core/schedule/planner.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

constexpr double kBudgetMs = 50;
constexpr std::size_t kLeastUnits = 512;
constexpr std::size_t kRows = std::size_t{512} * 1024;
/// A row of 512 voxels at 250 Gvoxel/s.
constexpr double kFastMsPerUnit = 2e-6;

/// A card on a fake clock, which notes each chunk's time.
struct FakeCard {
  double ms_per_unit = kFastMsPerUnit;
  std::vector<double> times = {};
  std::function<void(FakeCard&)> before_chunk = [](FakeCard&) {};

  void run_pass(Planner& planner, std::size_t units = kRows) {
    constexpr double kLatencyMs = 0.01;
    std::size_t next = 0;
    planner.run(units, [&](Range chunk) {
      REQUIRE(chunk.begin == next);
      REQUIRE(chunk.end > chunk.begin);
      next = chunk.end;
      before_chunk(*this);
      return times.emplace_back(kLatencyMs + ms_per_unit * static_cast<double>(chunk.size()));
    });
    REQUIRE(next == units);
  }
  [[nodiscard]] double longest() const { return *std::max_element(times.begin(), times.end()); }
};

TEST_CASE("a fast card soon takes a whole pass in one chunk") {
  Planner planner(kBudgetMs, kLeastUnits);
  FakeCard card;
  card.run_pass(planner);
  card.times.clear();
  card.run_pass(planner);
  CHECK(card.times.size() == 1);
}

TEST_CASE("without a budget, the first pass is one chunk already") {
  Planner planner(INFINITY, kLeastUnits);
  FakeCard card;
  card.run_pass(planner);
  card.run_pass(planner);
  CHECK(card.times.size() == 2);
}

TEST_CASE("a card 1,000 times slower keeps the budget, from the first chunk on") {
  Planner planner(kBudgetMs, kLeastUnits);
  FakeCard card{1000 * kFastMsPerUnit};
  for (int pass = 0; pass < 3; ++pass) card.run_pass(planner);
  CHECK(card.longest() <= kBudgetMs);
  // Not by crawling: the chunks use a fair part of the budget.
  CHECK(card.times.back() > kBudgetMs / 10);
}

TEST_CASE("a card that slows down midway keeps the budget") {
  Planner planner(kBudgetMs, kLeastUnits);
  FakeCard card{100 * kFastMsPerUnit};
  SECTION("at once, by less than the headroom") {
    card.before_chunk = [](FakeCard& self) {
      if (self.times.size() == 12) self.ms_per_unit *= 3.9;
    };
  }
  SECTION("by half with each chunk, to a 64th of its speed") {
    card.before_chunk = [](FakeCard& self) {
      if (self.times.size() >= 12 && self.times.size() < 18) self.ms_per_unit *= 2;
    };
  }
  for (int pass = 0; pass < 3; ++pass) card.run_pass(planner);
  REQUIRE(card.times.size() > 20);
  CHECK(card.longest() <= kBudgetMs);
}

TEST_CASE("after a collapse that no plan could foresee, only one chunk is late") {
  Planner planner(kBudgetMs, kLeastUnits);
  FakeCard card{100 * kFastMsPerUnit};
  card.before_chunk = [](FakeCard& self) {
    if (self.times.size() == 12) self.ms_per_unit *= 100;
  };
  for (int pass = 0; pass < 3; ++pass) card.run_pass(planner);
  CHECK(std::count_if(card.times.begin(), card.times.end(),
                      [](double time) { return time > kBudgetMs; }) == 1);
}

TEST_CASE("any card, budget and pass: the units are covered once, within the budget") {
  std::mt19937 random(5);
  const auto log_uniform = [&](double low, double high) {
    return std::exp(std::uniform_real_distribution<double>(std::log(low), std::log(high))(random));
  };
  for (int trial = 0; trial < 100; ++trial) {
    const double budget_ms = log_uniform(0.2, 200);
    const double usual = log_uniform(1e-7, budget_ms / 100);
    Planner planner(budget_ms, 16);
    FakeCard card;
    card.before_chunk = [&](FakeCard& self) { self.ms_per_unit = usual * log_uniform(1, 3); };
    for (int pass = 0; pass < 4; ++pass) {
      card.run_pass(planner, static_cast<std::size_t>(log_uniform(1, 1e4)));
    }
    CHECK(card.longest() <= budget_ms);
  }
}

}  // namespace
}  // namespace voxseg::test
