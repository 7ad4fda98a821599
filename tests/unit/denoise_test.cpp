#include <cmath>
#include <random>

#include "core/model/denoising.hpp"
#include "core/ops/mask/mask.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/volumes.hpp"

namespace voxseg::test {
namespace {

/// Two tissues that meet obliquely, under a slope, with noise of standard deviation `sd`.
std::vector<double> noisy_edge(const Extent& extent, double sd) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<double> values(extent.voxels());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto [x, y, z] = site_of(i, extent);
    values[i] = 1000 + 0.5 * y + (x + z > 25 ? 100 : 0) + sd * normal(random);
  }
  return values;
}

TEST_CASE("the noise is measured whatever the edges, the shading and the shape") {
  const Extent extent = GENERATE(Extent{40, 40, 30}, Extent{90, 80, 1}, Extent{60, 50, 3});
  const double sd = GENERATE(2.0, 30.0);
  const Storage storage = GENERATE(Storage::codes, Storage::floats);
  std::vector<double> values = noisy_edge(extent, sd);
  // A filled-in background says nothing about the noise.
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= i % extent.x < 20 ? 0 : 1;
  Image image = image_of(extent, values, storage);
  const IntensityStatistics statistics = statistics_in(image, 2);
  CHECK_THAT(statistics.channels[0].noise.value_or(Noise{}).fine, WithinAbs(sd, 0.15 * sd));
}

TEST_CASE("a volume without noise, or too small to tell, is not denoised") {
  for (const Extent extent : {Extent{40, 40, 30}, Extent{30, 3, 1}}) {
    Image image = image_of(extent, noisy_edge(extent, 0), Storage::floats);
    CHECK_FALSE(is_noisy(statistics_in(image, 2)));
  }
}

/// From its description in docs/, in double precision.
double denoised_at(const std::vector<double>& values, const Extent& extent, Site site, double sd) {
  const auto at = [&](Site other) {
    return values[(other.z * extent.y + other.y) * extent.x + other.x];
  };
  double sum = 0;
  double weights = 0;
  for (int neighbour = 0; neighbour < kCubeVoxels; ++neighbour) {
    const Site other = site + cube_offset(neighbour);
    double squares = 0;
    for (int i = 0; i < kCubeVoxels; ++i)
      squares += std::pow(at(site + cube_offset(i)) - at(other + cube_offset(i)), 2);
    const double weight = std::exp(-std::max(squares / kCubeVoxels / (2 * sd * sd) - 1, 0.0) / 0.3);
    sum += weight * at(other);
    weights += weight;
  }
  return 0.25 * at(site) + 0.75 * sum / weights;
}

TEST_CASE("denoising is non-local means, and a hot voxel does not spread") {
  const Extent extent{50, 17, 16};
  std::vector<double> values = noisy_edge(extent, 10);
  values[extent.voxels() / 2 + 420] = 1e20;
  Image image = image_of(extent, values, Storage::floats);
  const IntensityStatistics statistics = statistics_in(image, 2);
  REQUIRE(is_noisy(statistics));
  Queue host;
  const Buffer<float> results =
      host.take(Volume<float>(denoised(upload(host, image), statistics).samples));
  const double sd = statistics.channels[0].noise.value_or(Noise{}).fine;
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Site site = site_of(i, extent);
    if (std::min({site.x, site.y, site.z, 49 - site.x, 16 - site.y, 15 - site.z}) < 2) continue;
    const double expected = denoised_at(values, extent, site, sd);
    wrong += std::abs(results[i] / expected - 1) < 1e-5 ? 0 : 1;
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace voxseg::test
