// The operations beside the passes, and the registrations that are made of them.
#include "cuda/runtime/gpu.hpp"
#include "tests/parity/alignment.hpp"
#include "tests/parity/distances.hpp"
#include "tests/parity/gpu_budgets.hpp"
#include "tests/parity/operations.hpp"
#include "tests/parity/regions.hpp"
#include "tests/parity/resampling.hpp"
#include "tests/parity/sheets.hpp"
#include "tests/parity/warps.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

TEST_CASE("the GPU's other operations give the CPU's bits", "[small][operations]") {
  const auto gpu = cuda::open_gpu(0);
  for (const TrialKind& kind : operation_trials())
    CHECK(check_same_operations(*gpu, *open_cpu(), kind).slabs <= 1);
}

TEST_CASE("so they do in chunks or in slabs", "[small]") {
  // The limits give slabs of several slices, and parts of a slice.
  const auto [budget_ms, memory] = GENERATE(std::pair(kImpossibleBudgetMs, SIZE_MAX),
                                            std::pair(kUsualBudgetMs, std::size_t{400'000}),
                                            std::pair(kImpossibleBudgetMs, std::size_t{160'000}));
  const auto gpu = cuda::open_gpu(0, {budget_ms, memory});
  std::size_t slabs = 0;
  for (const TrialKind& kind : operation_trials()) {
    if (memory == SIZE_MAX || (kind.classes < 50 && kind.channels < 50))
      slabs = std::max(slabs, check_same_operations(*gpu, *open_cpu(), kind).slabs);
  }
  CHECK((slabs > 1) == (memory != SIZE_MAX));
}

TEST_CASE("regions, parts and filters are what plain loops give, whole, in chunks or in slabs",
          "[small][regions]") {
  const auto [budget_ms, memory] =
      GENERATE(std::pair(kUsualBudgetMs, SIZE_MAX), std::pair(kImpossibleBudgetMs, SIZE_MAX),
               std::pair(kUsualBudgetMs, std::size_t{100'000}),
               std::pair(kUsualBudgetMs, std::size_t{24'000}));
  const auto gpu = cuda::open_gpu(0, {budget_ms, memory});
  Usage usage;
  for (const Extent extent : region_extents()) usage = check_regions(*gpu, extent);
  CHECK((usage.slabs > 1) == (memory != SIZE_MAX));
}

TEST_CASE("so they are where many threads race", "[regions]") {
  check_regions(*cuda::open_gpu(0, {kImpossibleBudgetMs}), {260, 130, 40});
}

TEST_CASE("distances, thicknesses and hulls are the CPU's, whole, in chunks or in slabs",
          "[distances]") {
  // The limits give slabs of several slices, and parts of a slice.
  const auto [budget_ms, memory] =
      GENERATE(std::pair(kUsualBudgetMs, SIZE_MAX), std::pair(kImpossibleBudgetMs, SIZE_MAX),
               std::pair(kUsualBudgetMs, std::size_t{400'000}),
               std::pair(kUsualBudgetMs, std::size_t{130'000}));
  const auto gpu = cuda::open_gpu(0, {budget_ms, memory});
  for (const Extent extent : distance_extents())
    CHECK((check_distances(*gpu, extent) == check_distances(*open_cpu(), extent)));
  check_hulls(*gpu);
}

TEST_CASE("so they are in a volume that memcheck has time for", "[small][distances]") {
  const Extent extent{5, 300, 4};
  const auto gpu = cuda::open_gpu(0);
  CHECK((check_distances(*gpu, extent) == check_distances(*open_cpu(), extent)));
  check_hulls(*gpu);
}

TEST_CASE("a sheet's thickness is the CPU's, whole, in chunks or in slabs", "[sheets]") {
  const std::vector<float> expected = check_sheets(*open_cpu());
  CHECK((check_sheets(*cuda::open_gpu(0)) == expected));
  CHECK((check_sheets(*cuda::open_gpu(0, {kImpossibleBudgetMs})) == expected));
  CHECK((check_sheets(*cuda::open_gpu(0, {kUsualBudgetMs, 700'000})) == expected));
}

TEST_CASE("resampling gives the CPU's bits, whole, in chunks or in slabs", "[small]") {
  const bool has_field = GENERATE(false, true);
  const std::vector<std::uint32_t> expected = check_resampling(*open_cpu(), has_field);
  CHECK((check_resampling(*cuda::open_gpu(0), has_field) == expected));
  CHECK((check_resampling(*cuda::open_gpu(0, {kImpossibleBudgetMs, 400'000}), has_field) ==
         expected));
}

TEST_CASE("warps and votes give the CPU's bits, whole, in chunks or in slabs", "[small][warps]") {
  const auto check = GENERATE(&check_features, &check_modulation, &check_label_fusion);
  const std::vector<std::uint32_t> expected = check(*open_cpu(), false);
  CHECK((check(*cuda::open_gpu(0), false) == expected));
  CHECK((check(*cuda::open_gpu(0, {kImpossibleBudgetMs}), true) == expected));
}

TEST_CASE("unfolding and inverting give the CPU's bits", "[small][warps]") {
  CHECK((check_unfolding(*cuda::open_gpu(0, {kImpossibleBudgetMs}), 1) ==
         check_unfolding(*open_cpu(), 1)));
}

TEST_CASE("an alignment gives the CPU's bits, whole or in chunks", "[small]") {
  const std::vector<double> expected = check_alignment(*open_cpu()).first;
  CHECK(check_alignment(*cuda::open_gpu(0)).first == expected);
  CHECK(check_alignment(*cuda::open_gpu(0, {kImpossibleBudgetMs, 16 << 20})).first == expected);
}

TEST_CASE("a groupwise registration gives the CPU's bits, whole or in chunks", "[small]") {
  const std::vector<float> expected = check_groupwise_registration(*open_cpu()).first;
  CHECK((check_groupwise_registration(*cuda::open_gpu(0)).first == expected));
  CHECK((check_groupwise_registration(*cuda::open_gpu(0, {kImpossibleBudgetMs, 32 << 20})).first ==
         expected));
}

}  // namespace
}  // namespace voxseg::test
