// What every operation gets from its queue: slabs, copies, counters, and a new start after a fault.
// tests/parity does the same on a GPU.
#include <random>

#include "core/device/packing.hpp"
#include "core/device/recovery.hpp"
#include "core/recipes/segmentation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/fake_gpu.hpp"

namespace voxseg::test {
namespace {

/// A job of two operations. The first copies two far neighbours of each voxel and sums the labels,
/// and the second doubles one of those copies in place.
struct ToyJob {
  ToyJob(Extent size, int own_reach) : extent(size), reach(own_reach), labels(size.voxels()) {
    std::mt19937 random(7);
    for (Label& label : labels) label = static_cast<Label>(random());
  }

  [[nodiscard]] Demand demand() const { return {extent, 1 + 2 * sizeof(float)}; }

  template <class Visit>
  static void for_own_sites(const Slab& slab, const Visit& visit) {
    for (std::size_t voxel = 0; voxel < slab.own.rows() * slab.extent.x; ++voxel) {
      const std::size_t row = slab.own_row(voxel / slab.extent.x);
      visit(Site{static_cast<std::int32_t>(voxel % slab.extent.x),
                 static_cast<std::int32_t>(row % slab.extent.y) - slab.patch.corner.y,
                 static_cast<std::int32_t>(row / slab.extent.y) - slab.patch.corner.z});
    }
  }

  void operator()(Queue& queue) {
    const Volume<Label> given = queue.upload(extent, std::span(labels));
    Volume<float> copies = queue.make<float>(extent, 2);
    total = queue.run(
        {given, nullptr, {writes(copies)}, static_cast<std::size_t>(reach), 1},
        [&](const Slab& slab) {
          const Patch& patch = slab.patch;
          for_own_sites(slab, [&](Site site) {
            slab[copies][patch.index(site)] = patch.label(site + Site{reach, reach, -reach});
            slab[copies][patch.plane + patch.index(site)] =
                patch.label(site + Site{-reach, -reach, reach});
            slab.counters[0] += patch.label(site);
          });
        })[0];
    const Volume<float> second(copies.part(1));
    queue.run({given, nullptr, {updates(second)}}, [&](const Slab& slab) {
      for_own_sites(slab, [&](Site site) { slab[second][slab.patch.index(site)] *= 2; });
    });
    const Buffer<float> taken = queue.take(std::move(copies));
    results.assign(taken.begin(), taken.end());
    device = queue.device();
    usage = queue.usage();
  }

  [[nodiscard]] bool is_right() const {
    ToyJob expected(extent, reach);
    Queue host;
    expected(host);
    return results == expected.results && total == expected.total;
  }

  Extent extent;
  int reach;
  std::vector<Label> labels;
  std::vector<float> results;
  std::int64_t total = 0;
  std::string device;
  Usage usage;
};

TEST_CASE("a job that fits goes up once and comes down once") {
  ToyJob job({37, 20, 11}, 2);
  FakeGpu gpu(job.demand().held_bytes());
  job(*gpu.open(job.demand(), SIZE_MAX));
  CHECK(job.is_right());
  CHECK(job.usage.slabs == 1);
  CHECK(job.usage.bytes_to_device == job.labels.size());
  CHECK(job.usage.bytes_from_device == job.results.size() * sizeof(float));
  CHECK(gpu.held_bytes == 0);
}

TEST_CASE("one that does not gives the same in slabs, within the limit, for any shape and reach") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    ToyJob job({1 + random() % 70, 12 + random() % 20, 12 + random() % 20}, trial % 4);
    const std::size_t least = (std::size_t{49} * 80 + 512) * 9;
    const std::size_t limit = least + random() % job.demand().held_bytes();
    CAPTURE(to_string(job.extent), job.reach, limit);
    FakeGpu gpu(limit);
    job(*gpu.open(job.demand(), SIZE_MAX));
    CHECK(job.is_right());
    CHECK(gpu.peak_bytes <= limit);
    CHECK((job.usage.slabs > 1) == (limit < job.demand().held_bytes()));
  }
}

TEST_CASE("voxels of eight bytes cross the bus whole") {
  const Extent extent{37, 20, 11};
  const std::vector<Label> labels(extent.voxels(), 1);
  std::vector<std::uint64_t> values(extent.voxels());
  std::ranges::generate(values, std::mt19937_64(1));
  std::vector<std::uint64_t> expected = values;
  for (std::uint64_t& value : expected) value = ~value;
  FakeGpu gpu(GENERATE(std::size_t{20'000}, SIZE_MAX));
  const auto queue = gpu.open({extent, 9}, SIZE_MAX);
  const Volume<std::uint64_t> wide = queue->upload(extent, std::span(values));
  queue->run({queue->upload(extent, std::span(labels)), nullptr, {updates(wide)}},
             [&](const Slab& slab) {
               ToyJob::for_own_sites(
                   slab, [&](Site site) { slab[wide][slab.patch.index(site)] ^= UINT64_MAX; });
             });
  queue->download(wide, std::span(values));
  CHECK(values == expected);
}

TEST_CASE("an operation may use only the volumes that it names") {
  Queue queue;
  const Volume<Label> named = queue.make<Label>({4, 4, 4});
  const Volume<Label> other = queue.make<Label>({4, 4, 4});
  CHECK_THROWS_AS(queue.run({named}, [&](const Slab& slab) { *slab[other] = 1; }),
                  std::logic_error);
}

TEST_CASE("a table stays on the GPU, and its room is taken from the slabs while it lasts") {
  ToyJob job({37, 40, 21}, 1);
  const std::vector<int> values(50'000, 7);
  Demand demand = job.demand();
  demand.table_bytes = std::span(values).size_bytes();
  FakeGpu gpu(demand.held_bytes() - 1000);
  const std::unique_ptr<Queue> queue = gpu.open(demand, SIZE_MAX);
  {
    const Table<int> table = queue->make_table<int>(values.size());
    CHECK(queue->read(table) == std::vector<int>(values.size()));
    queue->write<int>(table, values);
    job(*queue);
    CHECK(job.is_right());
    CHECK(job.usage.slabs > 1);
    CHECK(gpu.peak_bytes <= queue->allowed_bytes());
    CHECK(queue->read(table) == values);
    CHECK_THROWS_AS(queue->make_table<char>(queue->allowed_bytes()), Error);
  }
  CHECK(queue->make_table<char>(queue->allowed_bytes()).size() > 0);
}

TEST_CASE("a job outlives its device's failure, unless that device was demanded") {
  ToyJob job({40, 30, 20}, 1);
  FakeGpu gpu(SIZE_MAX);
  std::vector<std::string> warnings;
  const auto run = [&](Fallback fallback) {
    warnings.clear();
    run_job(gpu, job.demand(), fallback, std::ref(job),
            [&](const std::string& text) { warnings.push_back(text); });
    CHECK(job.is_right());
    return job.device;
  };
  gpu.true_bytes = job.demand().held_bytes() / 3;
  CHECK(run(Fallback::none) == "cuda:7");
  CHECK(warnings.size() == 2);
  gpu.true_bytes = 100;
  CHECK(refusal_of(Fault::device, [&] { run(Fallback::none); }).find("not even the smallest") !=
        std::string::npos);
  gpu.has_failed = true;
  CHECK(run(Fallback::cpu) == "cpu");
  CHECK(warnings == std::vector<std::string>{"cuda:7: it timed out. Wait. Finishing on the CPU."});
  CHECK(refusal_of(Fault::device, [&] { run(Fallback::none); }) == "cuda:7: it timed out. Wait.");
}

TEST_CASE("a failure in the download of masked labels leaves the image's for the next attempt") {
  const Extent extent{20, 6, 3};
  std::vector<Label> given(extent.voxels(), 1);
  given.back() = GENERATE(Label{1}, kOutside);
  Image image{Grid{extent}, {}, {}, Buffer<Label>(extent.voxels())};
  std::ranges::copy(given, image.labels.begin());
  FakeGpu gpu(SIZE_MAX);
  const auto queue = gpu.open({extent, 1}, SIZE_MAX);
  // New labels are all outside, as under an empty mask.
  const Scan scan{queue.get(), image.grid, {}, {}, queue->make<Label>(extent), {}};
  Segmentation result;
  gpu.has_failed = true;
  CHECK_THROWS_AS(take_labels(scan, scan.labels, image, result), Error);
  CHECK(std::ranges::equal(image.labels, given));
}

TEST_CASE("a job goes to the least busy device that still works") {
  FakeGpu first(0);
  FakeGpu second(0);
  const std::vector<const Device*> devices{&first, &second};
  CHECK(least_busy(devices, std::vector<std::size_t>{0, 3}) == 0);
  CHECK(least_busy(devices, std::vector<std::size_t>{4, 3}) == 1);
  first.has_failed = true;
  CHECK(least_busy(devices, std::vector<std::size_t>{0, 3}) == 1);
  second.has_failed = true;
  CHECK(least_busy(devices, std::vector<std::size_t>{0, 3}) == 0);
}

template <class T>
void check_packing(T usual, T odd, unsigned expected_bits) {
  for (const std::size_t count : {1, 7, 8, 9, 70001}) {
    std::vector<T> voxels(count);
    for (std::size_t i = 0; i < count; ++i) voxels[i] = i * i % 3 == 0 ? usual : 0;
    voxels.back() = odd;
    std::vector<char> packed(count * sizeof(T));
    CAPTURE(count, odd);
    REQUIRE(pack(reinterpret_cast<const char*>(voxels.data()), count, sizeof(T), 1, packed.data(),
                 packed.size())
                .bits == expected_bits);
    std::size_t wrong = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t bits = unpacked(packed.data(), i, expected_bits, sizeof(T));
      std::uint32_t expected = 0;
      std::memcpy(&expected, &voxels[i], sizeof(T));
      wrong += bits != expected ? 1 : 0;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("packing takes the fewest bits that lose nothing") {
  check_packing<Label>(1, 1, 1);
  check_packing<Label>(1, 2, 8);
  check_packing<std::uint16_t>(1, 255, 8);
  check_packing<std::uint16_t>(200, 256, 16);
  check_packing<float>(3, 255, 8);
  check_packing<float>(3, 65535, 16);
  for (const float odd : {65536.0F, -1.0F, 0.5F, -0.0F, 1e30F, NAN, INFINITY})
    check_packing<float>(3, odd, 32);
}

TEST_CASE("packing takes as many voxels as its room holds in the bits that they need") {
  std::vector<std::uint16_t> codes(100, 7);
  std::vector<char> room(40);
  const auto packed = [&] {
    const auto [voxels, bits] = pack(reinterpret_cast<const char*>(codes.data()), codes.size(), 2,
                                     0, room.data(), room.size());
    return std::pair<int, int>(voxels, bits);
  };
  codes[40] = 256;
  CHECK(packed() == std::pair(40, 8));
  codes[39] = 256;
  CHECK(packed() == std::pair(20, 16));
}

TEST_CASE("labels that are all inside take no bits") {
  std::vector<char> labels(70001, 1);
  std::vector<char> packed(labels.size());
  CHECK(pack(labels.data(), labels.size(), 1, 0, packed.data(), packed.size()).bits == 0);
  CHECK(unpacked(packed.data(), 9, 0, 1) == 1);
  labels.back() = 0;
  CHECK(pack(labels.data(), labels.size(), 1, 0, packed.data(), packed.size()).bits == 1);
}

}  // namespace
}  // namespace voxseg::test
