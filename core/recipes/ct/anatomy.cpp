#include "core/recipes/ct/anatomy.hpp"

namespace voxseg {

Anatomy find_anatomy(const CtScan& ct) {
  // The bubbles in stool are less than twice this apart, in a human's mm.
  constexpr double kStoolMm = 4;
  const Body body = find_body(ct);
  const Region apart = eroded(body.whole - body.lungs, ct.radius(kThinMm), ct.slice_axes());
  return {body, find_bones(ct, body.whole - body.lungs), ct.below(kHalfAir),
          closed(ct.airy() & apart, ct.radius(kStoolMm), ct.slice_axes())};
}

MemoryNeed memory_for_anatomy(const JobShape& shape) {
  // The most regions that the rules hold at one time, beside two volumes of levels. A byte has room
  // for those that stay.
  constexpr std::size_t kRegions = 23;
  return {.lasting = 1,
          .passing = 2 * sizeof(Level) + region_voxel_bytes(shape.grid.extent, kRegions)};
}

void apply_anatomy(const Anatomy& anatomy, const Volume<Label>& labels) {
  const Scan& scan = anatomy.bones.scan();
  const Region like_lung = select(scan, labels, kLung, kLung) - anatomy.body.lungs;
  paint(like_lung & anatomy.dark, kAir, labels);
  paint((like_lung - anatomy.dark) | (select(scan, labels, kFat, kFat) & anatomy.stool) |
            (select(scan, labels, kBone, kBone) & anatomy.body.whole),
        kSoftTissue, labels);
  paint(anatomy.body.lungs, kLung, labels);
  paint(anatomy.bones, kBone, labels);
}

}  // namespace voxseg
