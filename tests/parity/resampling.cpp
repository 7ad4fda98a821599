#include "tests/parity/resampling.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "core/base/bounds.hpp"
#include "core/ops/resample/resample.hpp"
#include "core/registration/resampling.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/volumes.hpp"

namespace voxseg::test {
namespace {

Vector3 indices_of(std::size_t voxel, const Extent& extent) {
  return Float3::at(site_of(voxel, extent)).as<Vector3>();
}

Transform oblique(bool has_field) {
  const Affine affine{{{{0.9, 0.3, 0}, {-0.3, 1, 0.1}, {0, -0.1, 1.1}}}, {2.3, -1.2, 0.7}};
  if (!has_field) return affine;
  DisplacementField field{Lattice3::of(Extent{9, 9, 9}.axes(), Vector3{-40, -40, -40}, 10), {}};
  for (std::size_t node = 0; node < field.lattice.nodes(); ++node) {
    const auto angle = static_cast<float>(node);
    field.vectors.push_back({std::sin(angle), std::cos(angle), std::sin(2 * angle)});
  }
  return {affine, std::move(field), translated_by({1, 0, -1})};
}

}  // namespace

std::vector<std::uint32_t> check_resampling(Device& device, bool has_field) {
  const Grid from{{23, 19, 11}, {{{-2, 0, 0}, {0, 2, 0}, {0, 0, 3}}}, {20, -18, -15}};
  const Grid onto{{61, 50, 37}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, {-30, -25, -18}};
  // The ramp is each voxel's own number, from 1, and so are the labels.
  const auto ramp = [](const Vector3& at) { return 1 + at[0] + 23 * (at[1] + 19 * at[2]); };
  std::vector<std::uint16_t> numbers(from.extent.voxels());
  std::iota(numbers.begin(), numbers.end(), 1);
  Image source =
      image_of(from.extent, std::vector<double>(numbers.begin(), numbers.end()), Storage::codes);
  source.grid = from;

  const Transform transform = oblique(has_field);
  const auto queue = device.open({onto.extent, 8, 40'000}, SIZE_MAX);
  const Buffer<std::uint16_t> labels =
      queue->take(resample_labels<std::uint16_t>(*queue, numbers, from, onto, transform));
  const Buffer<float> values = queue->take(resample_channel(*queue, source, 0, onto, transform));
  // With no room, the source goes a slice at a time.
  const IndexMap map{index_to_index(onto, from) * transform.before()};
  const auto in_parts_of = [&](std::size_t bytes) {
    return queue->take_bytes(resample_linear(*queue, source, 0, map, onto.extent, bytes));
  };
  CHECK(std::ranges::equal(in_parts_of(0), in_parts_of(SIZE_MAX)));

  const Bounds box = Bounds::of(from.extent);
  std::size_t inside = 0;
  std::size_t wrong = 0;
  std::vector<std::uint32_t> bits;
  for (std::size_t voxel = 0; voxel < labels.size(); ++voxel) {
    bits.insert(bits.end(), {labels[voxel], std::bit_cast<std::uint32_t>(values[voxel])});
    const Vector3 at =
        Affine::of(from).inverse()(transform(onto.position(indices_of(voxel, onto.extent))));
    const Vector3 nearest{std::round(at[0]), std::round(at[1]), std::round(at[2])};
    // Rounding decides half-way between two voxels.
    if (std::ranges::any_of(at - nearest, [](double away) { return std::abs(away) > 0.499; }))
      continue;
    inside += box.holds(at);
    wrong += labels[voxel] != (box.holds(nearest) ? ramp(nearest) : 0);
    wrong += std::isnan(values[voxel]) == box.holds(nearest);
    wrong += box.holds(at) && !(std::abs(values[voxel] - ramp(at)) < 0.2);
  }
  CHECK(wrong == 0);
  CHECK(inside > labels.size() / 4);
  CHECK(inside < labels.size() * 3 / 4);
  return bits;
}

}  // namespace voxseg::test
