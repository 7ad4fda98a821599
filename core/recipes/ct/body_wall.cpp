// The wall of muscle that parts subcutaneous fat from the viscera. Muscle and organs have the same
// values, so only their places tell them apart. All of it works within axial slices.
#include "core/recipes/ct/compartments.hpp"

namespace voxseg {
namespace {

/// Chosen on the CTs of docs/accuracy.md. Lengths, areas and volumes are a human's, in mm, cm2 and
/// ml, and values are in HU.
struct WallParameters {
  /// The skin is half as thick, and its mixed voxels add the rest.
  double skin_mm = 4;
  /// Smaller lean components without bone or gas are veins, nodes and glands in the fat.
  double least_lean_ml = 50;
  /// The closing that bridges the gaps between muscles.
  double fascia_mm = 35;
  /// The least and the greatest thickness of the wall away from the spine.
  double thinnest_mm = 9;
  double thickest_mm = 30;

  /// The radius of the thinnest vertebral body, and half the height of a disc.
  double vertebra_mm = 9;
  double disc_mm = 10;
  /// The back's muscles are within `back_mm` of what lies `behind_mm` or more behind one.
  double behind_mm = 85;
  double back_mm = 50;
  /// The psoas has at least this radius, and this proportion of its core is within as much more
  /// than `thickest_mm` of a vertebra.
  double psoas_mm = 10;
  double least_paravertebral = 0.75;
  /// Brighter tissue is an enhanced organ or vessel.
  int brightest_muscle = 100;

  /// What is deeper than any muscle has at least this area. It grows by so many steps of twice
  /// kThinMm through organs of at least this radius.
  double least_deep_cm2 = 8;
  int organ_steps = 5;
  double organ_mm = 6;
  /// The closing that takes in the bowel and the vessels, and the least area of the result.
  double cavity_mm = 30;
  double least_cavity_cm2 = 30;
};
constexpr WallParameters kWall;

class WallFinder {
 public:
  WallFinder(const CtScan& ct, const Anatomy& anatomy, const Region& cranial_cavity)
      : ct_(ct),
        anatomy_(anatomy),
        under_skin_(shrunk(anatomy.body.whole, kWall.skin_mm)),
        air_((anatomy.body.lungs | anatomy.dark) & under_skin_),
        fat_((ct.below(kLightestFat) & anatomy.body.whole) - air_ - anatomy.bones),
        soft_(under_skin_ - fat_ - air_ - anatomy.bones - cranial_cavity),
        enhanced_(thick(ct.above(kWall.brightest_muscle), 0)),
        fascia_(within_fascia()),
        inner_(shrunk(fascia_, kWall.thinnest_mm)),
        spine_(vertebral_bodies()),
        near_spine_(grown(spine_, kWall.thickest_mm)),
        back_(grown(ct.shadow(spine_, Towards::anterior, -kWall.behind_mm, -2 * kWall.behind_mm),
                    kWall.back_mm)) {}

  [[nodiscard]] BodyWall find() const {
    const Region cavity = cavities() - back_;
    const Region near_bone = grown(anatomy_.bones, kThinMm);
    // The mixed voxels around an organ touch neither the wall's surface nor a bone.
    const Region wall = parts_touching(((soft_ & fascia_) - cavity) | psoas(), ct_.in_slices(),
                                       ~inner_ | near_bone);
    // A bone's blurred fringe would raise the muscle's mean attenuation.
    const Region fringe = near_bone & ct_.above(kWall.brightest_muscle);
    // What a vertebra encloses is marrow or cord.
    return {shrunk(anatomy_.body.whole, kWall.skin_mm / 2) - fascia_,
            cavity | (grown(cavity, kThinMm) & inner_),
            wall - enhanced_ - fringe - (ct_.hull(anatomy_.bones, kThinMm) & near_spine_)};
  }

 private:
  [[nodiscard]] Region grown(const Region& region, double mm) const {
    return dilated(region, ct_.radius(mm), ct_.slice_axes());
  }
  [[nodiscard]] Region shrunk(const Region& region, double mm) const {
    return eroded(region, ct_.radius(mm), ct_.slice_axes());
  }
  [[nodiscard]] Region thick(const Region& region, double mm) const {
    return grown(shrunk(region, mm), mm);
  }
  [[nodiscard]] Region larger_than(const Region& region, double cm2) const {
    return parts_where(region, ct_.in_slices(), {},
                       [&](const PartSums& part, std::int64_t) { return ct_.cm2(part) > cm2; });
  }

  [[nodiscard]] Region within_fascia() const {
    const Region lean = parts_where(
        thick(under_skin_ - fat_, kThinMm / 2), {}, {anatomy_.bones | air_},
        [&](const PartSums& part, std::int64_t largest) {
          return part.voxels == largest || part.marked[0] > 0 || ct_.ml(part) > kWall.least_lean_ml;
        });
    return ct_.hull(lean, kWall.fascia_mm) & anatomy_.body.whole;
  }

  /// The sternum and the pubis are as thick, but lie at the surface.
  [[nodiscard]] Region vertebral_bodies() const {
    const Region solid = shrunk(grown(anatomy_.bones, kThinMm), kThinMm);
    return dilated(thick(solid & shrunk(inner_, kWall.thinnest_mm), kWall.vertebra_mm),
                   ct_.length(kWall.disc_mm), ct_.across_slices());
  }

  /// The aorta and the vena cava are as near to the spine, but in front of it.
  [[nodiscard]] Region psoas() const {
    const Region unlike = ct_.shadow(spine_, Towards::anterior, 0, kWall.thickest_mm) | enhanced_ |
                          grown(anatomy_.body.lungs, kWall.cavity_mm);
    const Region cores = parts_where(shrunk(soft_ - back_, kWall.psoas_mm), ct_.in_slices(),
                                     {grown(near_spine_, kWall.psoas_mm) - unlike},
                                     [](const PartSums& part, std::int64_t) {
                                       return part.share(0) > kWall.least_paravertebral;
                                     });
    return grown(cores, kWall.psoas_mm + kThinMm) & soft_;
  }

  [[nodiscard]] Region cavities() const {
    // Between the ribs, the shoulder blade and the surface lies only muscle.
    const Region free = thick(fascia_ - anatomy_.bones, kWall.cavity_mm) - back_;
    const Region deep = larger_than(
        (shrunk(inner_, kWall.thickest_mm - kWall.thinnest_mm) & free & (soft_ | fat_ | air_)) -
            near_spine_,
        kWall.least_deep_cm2);
    const Region solid = thick(soft_ - back_, kWall.organ_mm) & inner_ & free;
    Region organs = deep;
    for (int step = 0; step < kWall.organ_steps; ++step)
      organs = organs | (grown(organs, 2 * kThinMm) & solid);
    const Region mesentery = parts_touching(thick(((fat_ | air_) & inner_) - back_, kThinMm),
                                            ct_.in_slices(), deep | anatomy_.body.lungs);
    return larger_than(ct_.hull(organs | mesentery | air_, kWall.cavity_mm),
                       kWall.least_cavity_cm2);
  }

  const CtScan& ct_;
  const Anatomy& anatomy_;
  Region under_skin_;
  Region air_;
  Region fat_;
  Region soft_;
  /// Without the single voxels that noise makes as bright.
  Region enhanced_;
  /// What the outer surface of the muscles encloses, and what lies under the thinnest of them.
  Region fascia_;
  Region inner_;
  Region spine_;
  Region near_spine_;
  Region back_;
};

}  // namespace

BodyWall find_body_wall(const CtScan& ct, const Anatomy& anatomy, const Region& cranial_cavity) {
  return WallFinder(ct, anatomy, cranial_cavity).find();
}

}  // namespace voxseg
