// What a GPU takes, and what it leaves to other programs. They need a GPU that has no other work.
#include <future>

#include "cuda/runtime/gpu.hpp"
#include "cuda/runtime/runtime.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/volumes.hpp"

namespace voxseg::test {
namespace {

constexpr std::size_t kMegabyte = std::size_t{1} << 20;

std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  cuda::check(cudaMemGetInfo(&free, &total), "testing");
  return free;
}

Segmentation segment_phantom(Device& device, const Extent& extent) {
  Image image = phantom_image(extent, 3, Storage::floats);
  return segment_on(device, image);
}

TEST_CASE("a GPU without memory pools gives the CPU's labels", "[small][memory]") {
  const Extent extent{100, 60, 40};
  const std::string expected = segment_phantom(*open_cpu(), extent).labels_digest;
  const std::size_t memory = GENERATE(SIZE_MAX, 600'000);
  const auto gpu = cuda::open_gpu(0, {.max_memory_bytes = memory, .may_use_pool = false});
  auto other = std::async(std::launch::async, [&] { return segment_phantom(*gpu, extent); });
  CHECK(segment_phantom(*gpu, extent).labels_digest == expected);
  CHECK(other.get().labels_digest == expected);
}

TEST_CASE("a large job's memory goes back", "[memory]") {
  const auto gpu = cuda::open_gpu(0);
  segment_phantom(*gpu, {64, 64, 64});
  const std::size_t before = free_bytes();
  segment_phantom(*gpu, {1024, 512, 512});
  REQUIRE(free_bytes() + 1000 * kMegabyte < before);
  gpu->release_memory();
  CHECK(free_bytes() + 600 * kMegabyte > before);
}

TEST_CASE("each job plans with the memory that is free when it starts", "[memory]") {
  const Extent extent{512, 512, 256};
  const auto gpu = cuda::open_gpu(0);
  auto taken = cuda::allocate_device(free_bytes() - 400 * kMegabyte);
  const Segmentation crowded = segment_phantom(*gpu, extent);
  taken.reset();
  const Segmentation alone = segment_phantom(*gpu, extent);
  CHECK(crowded.usage.slabs > 1);
  CHECK(alone.usage.slabs == 1);
  CHECK(crowded.labels_digest == alone.labels_digest);
}

}  // namespace
}  // namespace voxseg::test
