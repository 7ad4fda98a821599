// Whole jobs on a GPU.
#include <future>

#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "cuda/runtime/gpu.hpp"
#include "tests/parity/atlas_scans.hpp"
#include "tests/parity/gpu_budgets.hpp"
#include "tests/parity/parity.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

TEST_CASE("a subject crosses the bus once") {
  Image image = phantom_image({256, 256, 200}, 3, Storage::codes);
  const FitOptions options{
      .mrf = {.optimizer = Optimizer::icm}, .denoise = true, .bias = true, .partial_volume = true};
  const Usage usage =
      segment_on(*cuda::open_gpu(0), image, options, {.outputs = {Output::uncertainty}}).usage;
  const auto voxels = static_cast<double>(image.labels.size());
  CHECK_THAT(static_cast<double>(usage.bytes_to_device) / voxels, WithinAbs(2.1, 0.1));
  CHECK_THAT(static_cast<double>(usage.bytes_from_device) / voxels, WithinAbs(5.15, 0.15));
}

TEST_CASE("corrections, priors and maps are the same on the GPU and the CPU") {
  const std::size_t channels = GENERATE(1, 2, 5);
  const bool has_priors = GENERATE(false, true);
  Image image = phantom_channels({91, 70, 45}, 3, channels);
  std::vector<PriorCode> priors;
  for (std::size_t i = 0; has_priors && i < 3 * image.labels.size(); ++i)
    priors.push_back(static_cast<PriorCode>(i % 4099 / 100));
  for (const Optimizer optimizer : kAllOptimizers) {
    CAPTURE(channels, has_priors, optimizer);
    const auto run = [&](const std::unique_ptr<Device>& device) {
      return segment_on(*device, image, every_correction(optimizer),
                        {.priors = priors, .outputs = every_map()});
    };
    const Segmentation expected = run(open_cpu());
    check_same_results(expected, run(cuda::open_gpu(0)));
    check_same_results(expected, run(cuda::open_gpu(0, {0.2, 2'000'000})));
  }
}

TEST_CASE("whole segmentations are the same on the GPU and the CPU") {
  const Extent extent =
      GENERATE(Extent{512, 512, 76}, Extent{511, 513, 77}, Extent{600, 500, 1}, Extent{1, 1, 50});
  const Storage storage = GENERATE(Storage::codes, Storage::floats);
  CAPTURE(to_string(extent), storage);
  Image image = phantom_image(extent, 3, storage);
  const std::string digest = segment_on(*open_cpu(), image).labels_digest;
  for (const double budget_ms : {kUsualBudgetMs, 0.2}) {
    std::fill(image.labels.begin(), image.labels.end(), 1);
    const Segmentation result = segment_on(*cuda::open_gpu(0, {budget_ms}), image);
    CHECK(result.labels_digest == digest);
    CHECK(result.usage.launches > 0);
  }
}

TEST_CASE("so they are for every optimiser, neighbourhood and number of channels") {
  const std::size_t channels = GENERATE(1, 3, 16, 64);
  Image image = phantom_channels({61, 50, channels > 3 ? 12U : 40U}, 4, channels);
  const auto gpu = cuda::open_gpu(0);
  std::size_t turn = 0;
  for (const Optimizer optimizer : kAllOptimizers) {
    for (const int neighbors : {6, 18, 26}) {
      const auto covariance = static_cast<Covariance>(turn++ % 4 % 3);
      CAPTURE(channels, optimizer, neighbors, covariance);
      const FitOptions options{.classes = 4,
                               .covariance = covariance,
                               .mrf = {.optimizer = optimizer, .neighbors = neighbors}};
      const Segmentation expected = segment_on(*open_cpu(), image, options);
      const Segmentation result = segment_on(*gpu, image, options);
      CHECK(result.labels_digest == expected.labels_digest);
      CHECK(result.model == expected.model);
      CHECK(result.sweeps.back().energy == expected.sweeps.back().energy);
    }
  }
}

TEST_CASE("an atlas gives the CPU's classes and structures, whole and in slabs", "[small][atlas]") {
  const bool is_head = GENERATE(true, false);
  SharedAtlas atlas(is_head ? nullptr : made_up_atlas(300));
  for (const ScanKind kind :
       {ScanKind{}, ScanKind{.channels = 2, .is_stripped = true}, ScanKind{.has_masks = true}}) {
    CAPTURE(is_head, kind.channels, kind.is_stripped, kind.has_masks);
    const LabelledScan expected = label_drawn_scan(*open_cpu(), atlas, kind);
    check_same_scans(expected, label_drawn_scan(*cuda::open_gpu(0), atlas, kind));
    const std::size_t tight = expected.demand.table_bytes + (std::size_t{2} << 20);
    const LabelledScan in_slabs = label_drawn_scan(*cuda::open_gpu(0, {0.2, tight}), atlas, kind);
    check_same_scans(expected, in_slabs);
    CHECK(in_slabs.result.usage.bytes_from_device > 50 * expected.demand.extent.voxels());
  }
}

TEST_CASE("a head's parcels and warps are the CPU's, within the memory that they ask for",
          "[warps]") {
  SharedAtlas atlas;
  const ScanKind kind{.is_registered = true};
  const LabelledScan expected = label_drawn_scan(*open_cpu(), atlas, kind);
  const std::size_t tight = expected.demand.table_bytes + (std::size_t{2} << 20);
  for (const std::size_t limit : {SIZE_MAX, tight})
    check_same_scans(expected, label_drawn_scan(*cuda::open_gpu(0, {2, limit}), atlas, kind));
}

TEST_CASE("jobs on several threads share a GPU, and each has its own labels and record") {
  const std::size_t memory = GENERATE(std::size_t{1'000'000}, SIZE_MAX);
  const auto gpu = cuda::open_gpu(0, {.max_memory_bytes = memory});
  const auto run = [](Device* device, std::size_t slices) {
    Image image = phantom_image({96, 80, slices}, 3, Storage::codes);
    return segment_on(*device, image, {.denoise = slices % 2 == 0});
  };
  std::map<std::size_t, std::future<Segmentation>> running;
  for (const std::size_t slices : {3, 4, 5, 6, 60, 61, 90, 91})
    running[slices] = std::async(std::launch::async, run, gpu.get(), slices);
  for (auto& [slices, job] : running) {
    const Segmentation result = job.get();
    CHECK(result.labels_digest == run(open_cpu().get(), slices).labels_digest);
    CHECK((result.usage.slabs > 1) == (slices >= 60 && memory != SIZE_MAX));
  }
}

TEST_CASE("voxels beyond 2^32 are reached", "[.][huge]") {
  const Extent extent{2048, 2048, 1030};
  Image image{Grid{extent},
              Buffer<std::uint16_t>(extent.voxels()),
              {{.is_whole = true}},
              Buffer<Label>(extent.voxels())};
  auto& codes = std::get<Buffer<std::uint16_t>>(image.samples);
  for_pieces(codes.size(), kVoxelsPerPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      codes[i] = static_cast<std::uint16_t>(i / 1500000000 * 100 + (i * 0x9E3779B97F4A7C15 >> 57));
      image.labels[i] = 1;
    }
  });
  const FitOptions options{.mrf = {.beta = 0.2, .max_sweeps = 2}};
  const std::string digest = segment_on(*cuda::open_gpu(0), image, options).labels_digest;
  CHECK(image.labels[extent.voxels() - 1] == 3);
  CHECK(segment_on(*open_cpu(), image, options).labels_digest == digest);
  CHECK(segment_on(*cuda::open_gpu(0, {.max_memory_bytes = std::size_t{10} << 30}), image, options)
            .labels_digest == digest);
}

TEST_CASE("a GPU that does not exist is a device error, and leaves the others usable") {
  CHECK_THROWS_AS(cuda::open_gpu(999), Error);
  CHECK(cuda::open_gpu(0)->name() == "cuda:0");
}

}  // namespace
}  // namespace voxseg::test
