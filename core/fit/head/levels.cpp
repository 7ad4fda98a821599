#include "core/fit/head/levels.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace voxseg {

void Bounds::add(const Vector3& point) {
  for (std::size_t i = 0; i < 3; ++i) {
    low[i] = std::min(low[i], point[i]);
    high[i] = std::max(high[i], point[i]);
  }
}

Bounds Bounds::grown_by(double margin) const {
  const Vector3 all{margin, margin, margin};
  return {low - all, high + all};
}

AtlasLevels::AtlasLevels(Atlas atlas) {
  constexpr double kNearMm = 13;
  levels[0] = std::move(atlas);
  for (std::size_t i = 1; i < kCount; ++i) levels[i] = halved(levels[i - 1]);
  const Atlas& coarse = levels[2];
  const Lattice3 lattice = coarse.cells(nullptr, nullptr).lattice;
  const auto reach = static_cast<std::int32_t>(kNearMm / coarse.spacing);
  is_near.resize(lattice.nodes());
  for (std::size_t cell = 0; cell < is_near.size(); ++cell) {
    unsigned within = 0;
    unsigned solid = 0;
    for (const Share share : coarse.cell(cell)) {
      within += is_in_cranium(coarse.look_of(share.kind)) ? share.weight : 0;
      solid += coarse.look_of(share.kind) > Look::air ? share.weight : 0;
    }
    const Site site = lattice.site_of(cell);
    const Float3 place = lattice.position(site);
    if (2 * solid > kFullShare) head.push_back({place.x, place.y, place.z});
    if (2 * within <= kFullShare) continue;
    cranium_bounds.add(cranium.emplace_back(Vector3{place.x, place.y, place.z}));
    const Lattice3 cube{{2 * reach + 1, 2 * reach + 1, 2 * reach + 1}, {}, 0, 0};
    for (std::size_t i = 0; i < cube.nodes(); ++i) {
      const Site step = cube.site_of(i) + Site{-reach, -reach, -reach};
      const Float3 away = lattice.spacing * Float3::at(step);
      if (lattice.holds(site + step) && dot(away, away) <= kNearMm * kNearMm)
        is_near[lattice.node(site + step)] = 1;
    }
  }
  constexpr double kLeastMm3 = 1e5;
  if (static_cast<double>(cranium.size()) * coarse.grid().voxel_volume_mm3() < kLeastMm3)
    throw input_error("the atlas holds no brain", "Make it again with 'voxseg atlas'");
}

bool AtlasLevels::is_near_cranium(const Vector3& place) const {
  const Atlas& coarse = levels[2];
  std::size_t cell = 0;
  for (std::size_t axis = 3; axis-- > 0;) {
    const std::size_t size = coarse.extent.axes()[axis];
    const double at = (place[axis] - coarse.origin[axis]) / coarse.spacing + 0.5;
    if (!(at >= 0 && at < static_cast<double>(size))) return false;
    cell = cell * size + static_cast<std::size_t>(at);
  }
  return is_near[cell] != 0;
}

std::size_t AtlasLevels::table_bytes() const {
  constexpr std::size_t kRegistrationBytes = std::size_t{20} << 20;
  std::size_t bytes = kRegistrationBytes;
  for (const Atlas& level : levels)
    bytes += std::span(level.starts).size_bytes() + std::span(level.shares).size_bytes();
  return bytes;
}

}  // namespace voxseg
