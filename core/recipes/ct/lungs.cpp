// The lungs, and the hollow organs that they are told from.
#include "core/recipes/ct/anatomy.hpp"
#include "core/recipes/ct/evidence.hpp"

namespace voxseg {
namespace {

/// Chosen on the CTs of docs/accuracy.md. Lengths, areas and volumes are a human's, in mm, cm2 and
/// ml, and values are in HU.
struct LungParameters {
  /// Above air: the most that pure gas has, even behind scatter; and that its mixed voxels have.
  int gas_margin = 45;
  int hollow_margin = 110;
  /// Only disease, stool and mixed voxels are lighter.
  int lightest_usual = -600;
  /// A voxel on a lung's border goes to what fills most of it, but a thick haze is diseased lung.
  int border = -400;
  int lightest_haze = -230;
  /// The closing that takes in its vessels.
  double vessel_mm = 4;

  /// A dark component is a hollow organ by its proportion of pure gas, and by those of its surface
  /// that border on parenchyma and on vessels. Parenchyma is thick, and darker than this.
  LogOdds pure{0.5, 0.2};
  LogOdds parenchyma{0.15, -0.06};
  LogOdds vessels{0.08, -0.03};
  int lightest_parenchyma = -700;
  double wall_mm = 3;

  /// The rest is a lung by its log2 volume, and by its proportion of a lung's usual values. One
  /// that an end of the scan cuts off gains so much.
  LogOdds size{7, 1.4};
  LogOdds usual{0.5, 0.2};
  double cut = 0.7;
};
constexpr LungParameters kLungs;

/// Emphysema is as dark as gas, but has vessels all through it, and no wall.
Region hollow_organs(const CtScan& ct, const Region& dark) {
  const Axes slices = ct.slice_axes();
  const int lightest = ct.above_air(kLungs.hollow_margin);
  const Region lumen = opened(dark & ct.below(lightest), ct.radius(kThinMm), slices);
  const Region surface = lumen - eroded(lumen, ct.radius(0), slices);
  const auto beside = [&](const Region& region) {
    return surface & dilated(region, ct.radius(kThinMm), slices);
  };
  const Region parenchyma =
      opened(ct.below(kLungs.lightest_parenchyma) - lumen, ct.radius(2), slices);
  const Region found = parts_where(
      lumen, {},
      {ct.below(ct.above_air(kLungs.gas_margin)), surface, beside(parenchyma),
       beside(filled(lumen, ct.in_slices()) - lumen)},
      [&](const PartSums& part, std::int64_t) {
        const double surface_share = std::max(part.share(1), 1e-9);
        return kLungs.pure(part.share(0)) + kLungs.parenchyma(part.share(2) / surface_share) +
                   kLungs.vessels(part.share(3) / surface_share) >
               LogOdds::kBound;
      });
  return with_neighbours(dilated(found, ct.radius(kLungs.wall_mm), slices)) & dark;
}

Region lungs_in(const CtScan& ct, const Region& dark) {
  const double thin = ct.radius(kThinMm);
  const Region cut = faces_of(ct.scan(), ct.across_slices());
  const Region core =
      parts_where(eroded(dark, thin), {},
                  {ct.between(ct.above_air(kLungs.gas_margin), kLungs.lightest_usual), cut},
                  [&](const PartSums& part, std::int64_t) {
                    return kLungs.size(log2_of(ct.ml(part))) + kLungs.usual(part.share(0)) +
                               (part.marked[1] > 0 ? kLungs.cut : 0) >
                           0;
                  });
  return parts_touching(dark, {}, core);
}

}  // namespace

Body find_body(const CtScan& ct) {
  const Region whole = find_outline_of_patient(ct);
  // The skin's mixed voxels are as dark as lung.
  const Region skin = with_neighbours(with_neighbours(~whole)) & ct.above(kLungs.lightest_usual);
  const Region haze =
      opened(ct.between(kLungs.lightest_usual, kLungs.lightest_haze), ct.radius(kThinMm));
  const Region dark = ((ct.below(kLungs.border) | haze) & whole) - skin;
  const Region gas = hollow_organs(ct, dark);
  const Region aerated = lungs_in(ct, dark - gas);
  // A lung includes its vessels, and whatever else it encloses.
  const Region lungs = filled(closed(aerated, ct.radius(kLungs.vessel_mm))) & whole;
  return {whole, lungs, gas - lungs};
}

}  // namespace voxseg
