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

/// Each row is tried against hundreds of normals.
constexpr std::size_t kHullRowsPerPiece = 512;

/// Those of one slope along x follow each other, and the last is the opposite of the first.
std::vector<Site> normals_across(std::optional<std::size_t> axis) {
  std::vector<Site> normals;
  for (int x = -kMostInPlane; x <= kMostInPlane; ++x) {
    for (int y = -kMostInPlane; y <= kMostInPlane; ++y) {
      for (int z = -kMostInPlane; z <= kMostInPlane; ++z) {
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

void on_cpu(const FindSupports& op, const Slab& slab) {
  for_pieces(op.items, kHullRowsPerPiece, [&](Range piece) {
    std::vector<std::uint32_t> supports(op.normal_count);
    cpu::run_with(slab.instructions, [op, piece, patch = slab.patch, own = supports.data()] {
      for (std::size_t item = piece.begin; item < piece.end; ++item) {
        const RowSpan span = op.span_of(item);
        if (span.is_empty()) continue;
        const Site row = op.row_of(patch, item);
        for (std::size_t i = 0, count = op.normal_count; i < count; ++i)
          own[i] = std::max(own[i], FindSupports::support_of(row, span, op.normals[i]));
      }
    });
    for (std::size_t i = 0; i < supports.size(); ++i) raise_shared(op.supports + i, supports[i]);
  });
}

// Of the normals with one slope, only that with the least room counts, and vectors find it.
void on_cpu(const SelectPolytope& op, const Slab& slab) {
  std::vector<std::uint32_t> ends;
  for (std::uint32_t i = 1; i <= op.normal_count; ++i) {
    if (i == op.normal_count || op.normals[i].x != op.normals[i - 1].x) ends.push_back(i);
  }
  for_pieces(op.items, kHullRowsPerPiece, [&](Range piece) {
    cpu::run_with(slab.instructions, [&] {
      for (std::size_t item = piece.begin; item < piece.end; ++item) {
        const Site row = op.row_of(slab.patch, item);
        RowSpan span{0, slab.patch.size.x};
        for (std::uint32_t begin = 0; const std::uint32_t end : ends) {
          std::int32_t room = INT32_MAX;
          for (std::uint32_t i = begin; i < end; ++i) room = std::min(room, op.room_at(row, i));
          span.narrow(op.normals[begin].x, room);
          if (span.is_empty()) break;
          begin = end;
        }
        op.select(item, span);
      }
    });
  });
}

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
