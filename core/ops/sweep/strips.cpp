#include "core/ops/sweep/strips.hpp"

#include "core/device/slabs.hpp"

namespace voxseg {

std::vector<Range> colour_phases(const std::vector<Box>& slabs, const Extent& extent) {
  if (slabs.size() == 1) return {{0, kRowColours}};
  if (slabs.front().y.size() == extent.y) return {{0, 2}, {2, 4}};
  return {{0, 1}, {1, 2}, {2, 3}, {3, 4}};
}

std::vector<Strips> strips_of(const Box& box, Range colours, std::size_t period) {
  const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
  std::vector<Strips> all;
  for (std::size_t colour = colours.begin; colour < colours.end; ++colour) {
    const std::size_t y = box.y.begin + (box.y.begin + colour % 2) % 2;
    const std::size_t z = box.z.begin + (box.z.begin + colour / 2) % 2;
    all.push_back({.first_y = narrow(y),
                   .first_z = narrow(z),
                   .period = narrow(period),
                   .rows_each = narrow(colour % 2 == 0 ? 1 : period - 1),
                   .per_slice = narrow(divide_up(box.y.end - y, period)),
                   .slices = narrow(divide_up(box.z.end - z, 2))});
  }
  return all;
}

}  // namespace voxseg
