#include "core/recipes/brain/plexus.hpp"

namespace voxseg {
namespace {

/// The closing fills gaps of under twice this radius, which is about as thick as the plexus is.
/// Chosen on the real heads of docs/accuracy.md, where 2 mm begins to take in the walls.
constexpr double kClosingMm = 1.8;

/// FreeSurfer's numbers of a side's lateral ventricle and of its plexus. The inferior horn is left
/// out, as it curves around the hippocampus.
using Side = std::array<std::uint16_t, 2>;
constexpr Side kLeft{4, 31};
constexpr Side kRight{43, 63};

}  // namespace

Region relabel_plexus(const Scan& scan, const AtlasPriors& atlas, const LabelTable& table,
                      const Lesions& lesions) {
  const Region fluid = voxels_of(scan, kCsf);
  const auto closed_ventricle = [&](const Side& side) {
    const Region place = voxels_numbered(scan, atlas, table, kCsf, side);
    return closed(fluid & place, kClosingMm) & place;
  };
  // Closing both at once would take in the septum between them.
  const Region both = closed_ventricle(kLeft) | closed_ventricle(kRight);
  Region plexus = (both & inside_of(scan)) - fluid - lesions.region;
  paint(plexus, kCsf + 1, scan.labels);
  return plexus;
}

}  // namespace voxseg
