#include "core/ops/hull/hull.hpp"

#include <numeric>

#include "core/ops/apply.hpp"
#include "core/ops/hull/arithmetic.hpp"

namespace voxseg {
namespace {

/// The normals' components are whole numbers up to these: in general, and in the planes of the
/// axes, where a scanned cylinder has its own. The latter are at most 7 degrees apart, so that a
/// circle gains under 0.2 % of its radius.
constexpr int kMostOblique = 3;
constexpr int kMostInPlane = 8;

std::vector<Site> normals_across(std::optional<std::size_t> axis) {
  std::vector<Site> normals;
  for (int z = -kMostInPlane; z <= kMostInPlane; ++z) {
    for (int y = -kMostInPlane; y <= kMostInPlane; ++y) {
      for (int x = -kMostInPlane; x <= kMostInPlane; ++x) {
        const std::array sizes{std::abs(x), std::abs(y), std::abs(z)};
        const bool is_wanted =
            axis ? sizes[*axis] == 0 : x * y * z == 0 || std::ranges::max(sizes) <= kMostOblique;
        if (is_wanted && std::gcd(std::gcd(x, y), z) == 1) normals.push_back({x, y, z});
      }
    }
  }
  return normals;
}

OverRows own_rows(const Slab& slab, std::span<const Site> normals) {
  return {{slab.own.rows()},
          own_words(slab),
          slab.send(normals),
          static_cast<std::uint32_t>(normals.size())};
}

/// The work is on bits, so it is not worth the bus.
Footprint sparse_footprint(const Scan& scan, const Operand& bits) {
  Footprint footprint = scan.footprint({bits});
  footprint.is_sparse = true;
  return footprint;
}

}  // namespace

ConvexHull::ConvexHull(const Region& region, std::optional<std::size_t> axis)
    : scan_(region.scan()), normals_(normals_across(axis)) {
  scan_.queue->run(sparse_footprint(scan_, reads(region.bits())), [&](const Slab& slab) {
    auto* supports = slab.zeros<std::uint32_t>(normals_.size());
    apply(FindSupports{own_rows(slab, normals_), slab[region.bits()], supports}, slab);
    supports_ = slab.fetch(supports, normals_.size());
  });
}

Region ConvexHull::voxels() const {
  Region result(scan_);
  scan_.queue->run(sparse_footprint(scan_, writes(result.bits())), [&](const Slab& slab) {
    apply(SelectPolytope{own_rows(slab, normals_), slab.send(std::span(supports_)),
                         slab[result.bits()]},
          slab);
  });
  return result;
}

double ConvexHull::widest_mm() const {
  const Vector3 spacing = scan_.grid.spacing();
  double widest = 0;
  for (std::size_t i = 0; i < normals_.size(); ++i) {
    const Site normal = normals_[i];
    const double steps = static_cast<double>(supports_[i]) + supports_[normals_.size() - 1 - i] -
                         2.0 * OverRows::kSupportOffset;
    widest = std::max(widest, steps / length({normal.x / spacing[0], normal.y / spacing[1],
                                              normal.z / spacing[2]}));
  }
  return widest;
}

}  // namespace voxseg
