#include "core/fit/body/anatomy.hpp"

namespace voxseg {

Anatomy find_anatomy(const Scan& scan) {
  const CtScan ct(scan);
  const Body body = find_body(ct);
  return {body, find_bones(ct, body.whole - body.lungs), ct.below(-500)};
}

void apply_anatomy(const Anatomy& anatomy, const Volume<Label>& labels) {
  const Scan& scan = anatomy.bones.scan();
  const Region like_lung = select(scan, labels, kLung, kLung) - anatomy.body.lungs;
  paint(like_lung & anatomy.gas, kAir, labels);
  paint((like_lung - anatomy.gas) | (select(scan, labels, kBone, kBone) & anatomy.body.whole),
        kSoftTissue, labels);
  paint(anatomy.body.lungs, kLung, labels);
  paint(anatomy.bones, kBone, labels);
}

}  // namespace voxseg
