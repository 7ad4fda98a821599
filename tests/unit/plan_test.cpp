// The planning of launches, on a fake clock.
#include "core/device/plan.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <optional>
#include <random>

#include "core/device/budget.hpp"
#include "core/device/domain.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

constexpr double kBudgetMs = 50;
/// An H100's, which it beats five times over on most kernels.
constexpr double kNominalSteps = 4e9;
constexpr double kUsualSpeed = 5;
constexpr std::size_t kSideBySide = 16384;

/// An operation over the voxels of a volume, of which some rows are occupied.
struct Work {
  Work(Extent size, Cost stated, const std::function<bool(std::size_t)>& is_row_occupied = {})
      : extent(size), cost(stated), rows_before{0} {
    std::vector<std::uint8_t> bands(Domain::bands(extent));
    for (std::size_t row = 0; row < extent.rows(); ++row) {
      const bool is_occupied = !is_row_occupied || is_row_occupied(row);
      rows_before.push_back(rows_before.back() + (is_occupied ? 1 : 0));
      if (is_occupied) bands[row >> Domain::band_bits(extent)] = 1;
    }
    domain.emplace(extent, bands, 0);
  }

  [[nodiscard]] Load load(std::size_t least_units = kSideBySide) const {
    return {extent.voxels(), least_units, SIZE_MAX, [this](Range voxels) {
              const Range rows{voxels.begin / extent.x, divide_up(voxels.end, extent.x)};
              return steps_of({rows, extent.x, voxels.size()}, cost, &*domain);
            }};
  }

  /// By the rows themselves, not by the domain's bands.
  [[nodiscard]] double true_steps(Range voxels) const {
    const auto before = [&](std::size_t voxel) {
      const std::size_t row = std::min(voxel / extent.x, extent.rows() - 1);
      return rows_before[row] * extent.x +
             (rows_before[row + 1] - rows_before[row]) * (voxel - row * extent.x);
    };
    const auto occupied = static_cast<double>(before(voxels.end) - before(voxels.begin));
    return cost.occupied * occupied + cost.empty * (static_cast<double>(voxels.size()) - occupied);
  }

  Extent extent;
  Cost cost;
  std::vector<std::size_t> rows_before;
  std::optional<Domain> domain;
};

/// A GPU that only notes how long each chunk would take.
struct FakeClock {
  /// As a part of the nominal.
  double speed = kUsualSpeed;
  std::vector<double> times = {};
  std::function<void(FakeClock&, Range)> before_chunk = [](FakeClock&, Range) {};

  void run(Plan& plan, const Load& load, const std::function<double(Range)>& steps) {
    constexpr double kLatencyMs = 0.01;
    for (std::size_t next = 0; next < load.units;) {
      const Plan::Chunk chunk = plan.next(load, next);
      if (chunk.units.begin != next || chunk.units.size() == 0 || chunk.units.end > load.units)
        FAIL("the chunks do not cover the units once");
      next = chunk.units.end;
      before_chunk(*this, chunk.units);
      plan.learn(chunk,
                 times.emplace_back(kLatencyMs + steps(chunk.units) / (speed * kNominalSteps)));
    }
  }
  void run(Plan& plan, const Work& work, std::size_t least_units = kSideBySide) {
    run(plan, work.load(least_units), [&](Range voxels) { return work.true_steps(voxels); });
  }
  [[nodiscard]] double longest() const { return std::ranges::max(times); }
};

Work a_sweep() {
  return {{512, 512, 1024}, {100, 20}};
}

TEST_CASE("a fast GPU soon takes a whole pass in one chunk") {
  Plan plan(kBudgetMs, kNominalSteps);
  FakeClock gpu;
  gpu.run(plan, a_sweep());
  CHECK(gpu.times.size() <= 3);
  gpu.times.clear();
  gpu.run(plan, a_sweep());
  CHECK(gpu.times.size() == 1);
}

TEST_CASE("chunks that fill one between them keep the budget together, on a GPU 60 times slower") {
  const std::size_t rows = GENERATE(1, 30, 2000, 100'000);
  const Work work({512, rows, 1}, {100, 20});
  const Plan::Chunk chunk = Plan(kBudgetMs, kNominalSteps).next(work.load(), 0);
  // A launch that leaves the GPU idle takes as long as one that fills it.
  const double steps = 100.0 * static_cast<double>(std::max(chunk.units.size(), kSideBySide));
  const double together = std::max(std::floor(1 / chunk.fullness), 1.0);
  CHECK(together * steps / (kNominalSteps / 60) <= kBudgetMs);
  CHECK(together * steps / (kNominalSteps / 60) > kBudgetMs / 4);
}

TEST_CASE("without a budget, the first pass is one chunk already") {
  Plan plan(INFINITY, kNominalSteps);
  FakeClock gpu;
  gpu.run(plan, a_sweep());
  gpu.run(plan, a_sweep());
  CHECK(gpu.times.size() == 2);
}

TEST_CASE("a GPU 60 times slower than it should be keeps the budget, from the first chunk on") {
  Plan plan(kBudgetMs, kNominalSteps);
  FakeClock gpu{1.0 / 60};
  for (int pass = 0; pass < 3; ++pass) gpu.run(plan, a_sweep());
  CHECK(gpu.longest() <= kBudgetMs);
  // Not by crawling: the chunks use a fair part of the budget.
  CHECK(gpu.times.back() > kBudgetMs / 10);
}

TEST_CASE("the hard loads keep the budget, on a fast GPU and a slow one, and without crawling") {
  const double budget_ms = GENERATE(50.0, 2.0);
  // Down to the headroom, the budget holds whatever the data. Below it, only for steady data.
  const double speed = GENERATE(20.0, 1.05) / Plan::kHeadroom;
  const auto is_late = [](std::size_t row) { return row >= std::size_t{512} * 400; };
  std::size_t least_units = kSideBySide;
  std::optional<Work> work;
  SECTION("a mask that starts late") {
    work.emplace(Extent{512, 512, 600}, Cost{12000, 10}, is_late);
  }
  SECTION("a mask of one row in each slice") {
    work.emplace(Extent{512, 512, 600}, Cost{12000, 10},
                 [](std::size_t row) { return row % 512 == 77; });
  }
  SECTION("64 channels") {
    work.emplace(Extent{96, 96, 32}, Cost{32 * 25 * 2145, 3000});
    least_units = 640;
  }
  SECTION("255 classes in 64 channels, under a mask that starts late") {
    work.emplace(Extent{96, 96, 32}, Cost{255 * 25 * 2145, 25000},
                 [](std::size_t row) { return row > 2900; });
    least_units = 32;
  }
  SECTION("very long rows") {
    work.emplace(Extent{1 << 20, 5, 3}, Cost{40000, 100}, [](std::size_t row) { return row > 11; });
  }
  Plan plan(budget_ms, kNominalSteps);
  FakeClock gpu{speed};
  gpu.run(plan, *work, least_units);
  CAPTURE(budget_ms, speed);
  CHECK(gpu.longest() <= budget_ms);
  const double stated_ms =
      work->load().steps({0, work->extent.voxels()}) / kNominalSteps / std::min(speed, 1.0);
  CHECK(static_cast<double>(gpu.times.size()) < 5 + 2 * stated_ms / (budget_ms / Plan::kHeadroom));
}

TEST_CASE("data that has been cheap so far does not lead to a long launch") {
  // As a constant background is to EM, or a uniform one to the rims.
  const Work work({512, 512, 600}, {12000, 10});
  Plan plan(kBudgetMs, kNominalSteps);
  FakeClock gpu;
  gpu.before_chunk = [&](FakeClock& self, Range voxels) {
    self.speed = voxels.end < work.extent.voxels() / 2 ? 500 : 1;
  };
  gpu.run(plan, work);
  CHECK(gpu.longest() <= kBudgetMs);
}

TEST_CASE("a GPU that slows down midway keeps the budget") {
  Plan plan(kBudgetMs, kNominalSteps);
  FakeClock gpu{0.05};
  SECTION("at once, by less than the headroom") {
    gpu.before_chunk = [](FakeClock& self, Range) {
      if (self.times.size() == 12) self.speed /= 3.9;
    };
  }
  SECTION("by half with each chunk, to a 64th of its speed") {
    gpu.before_chunk = [](FakeClock& self, Range) {
      if (self.times.size() >= 12 && self.times.size() < 18) self.speed /= 2;
    };
  }
  for (int pass = 0; pass < 3; ++pass) gpu.run(plan, a_sweep());
  REQUIRE(gpu.times.size() > 20);
  CHECK(gpu.longest() <= kBudgetMs);
}

TEST_CASE("after a collapse that no plan could foresee, only one chunk is late") {
  Plan plan(kBudgetMs, kNominalSteps);
  FakeClock gpu{0.05};
  gpu.before_chunk = [](FakeClock& self, Range) {
    if (self.times.size() == 12) self.speed /= 100;
  };
  for (int pass = 0; pass < 3; ++pass) gpu.run(plan, a_sweep());
  CHECK(std::ranges::count_if(gpu.times, [](double time) { return time > kBudgetMs; }) == 1);
}

TEST_CASE("stages too small to fill the GPU do not pile up in one chunk") {
  // Each takes 0.4 ms, however few its units.
  const double steps = 0.4 * kNominalSteps / kSideBySide;
  const Load stage{8, kSideBySide, SIZE_MAX,
                   [&](Range some) { return steps * static_cast<double>(some.size()); }};
  const StagedLoad staged(std::vector(8, stage));
  Plan plan(2, kNominalSteps);
  FakeClock gpu{1};
  std::vector<std::size_t> done(8);
  gpu.run(plan, staged.whole(), [&](Range units) {
    double all = 0;
    staged.for_stages(units, [&](std::size_t index, Range own) {
      CHECK(std::exchange(done[index], own.end) == own.begin);
      all += steps * kSideBySide;
    });
    return all;
  });
  CHECK(done == std::vector<std::size_t>(8, 8));
  CHECK(gpu.longest() <= 2);
}

TEST_CASE("any GPU, budget and mask: the units are covered once, within the budget") {
  std::mt19937 random(5);
  const auto log_uniform = [&](double low, double high) {
    return std::exp(std::uniform_real_distribution<double>(std::log(low), std::log(high))(random));
  };
  for (int trial = 0; trial < 100; ++trial) {
    const double budget_ms = log_uniform(0.2, 200);
    const double usual = log_uniform(0.1, 10);
    const auto axis = [&] { return static_cast<std::size_t>(log_uniform(1, 300)); };
    const std::size_t period = axis() * axis();
    const Work work({4096 + axis(), axis(), 3}, {log_uniform(1e3, 1e5), 100},
                    [&](std::size_t row) { return row / period % 2 == 1; });
    Plan plan(budget_ms, kNominalSteps);
    FakeClock gpu;
    gpu.before_chunk = [&](FakeClock& self, Range) { self.speed = usual / log_uniform(1, 3); };
    for (int pass = 0; pass < 2; ++pass) gpu.run(plan, work, 16);
    CHECK(gpu.longest() <= budget_ms);
  }
}

TEST_CASE("a domain counts the occupied rows of any range") {
  const Work work({100, 50, 9}, {}, [](std::size_t row) { return row == 70 || row >= 440; });
  // Bands of 32 rows: 64 to 96, and 416 to the end.
  CHECK(work.domain->occupied_rows({0, 450}) == 32 + 34);
  CHECK(work.domain->occupied_rows({0, 64}) == 0);
  CHECK(work.domain->occupied_rows({90, 420}) == 6 + 4);
}

TEST_CASE("jobs in flight together never hold more than the budget, unless one is alone") {
  Budget budget(100);
  std::atomic<std::size_t> held = 0;
  std::atomic<bool> is_exceeded = false;
  std::vector<std::future<void>> jobs;
  for (const std::size_t amount : {10, 30, 45, 60, 100, 250}) {
    jobs.push_back(std::async(std::launch::async, [&, amount] {
      for (int turn = 0; turn < 200; ++turn) {
        const Budget::Share share(budget, amount);
        if ((held += amount) > std::max<std::size_t>(amount, 100)) is_exceeded = true;
        std::this_thread::yield();
        held -= amount;
      }
    }));
  }
  for (auto& job : jobs) job.get();
  CHECK_FALSE(is_exceeded);
  // Those that fit do not wait for each other.
  const Budget::Share first(budget, 40);
  const Budget::Share second(budget, 60);
}

}  // namespace
}  // namespace voxseg::test
