#include "core/recipes/ct/ct_structures.hpp"

#include <numeric>

#include "core/ops/histogram/histogram.hpp"
#include "core/ops/mask/mask.hpp"

namespace voxseg {
namespace {

enum Structure : Label {
  kLeftLung = 1,
  kRightLung,
  kAirways,
  kSubcutaneousFat,
  kVisceralFat,
  kMuscle,
  kSkeleton,
  kCranialCavity,
  kRest
};

std::vector<ClassSummary> structure_rows() {
  constexpr std::array<std::pair<const char*, Colour>, kRest> kRows{
      {{"left lung", {86, 180, 233}},
       {"right lung", {0, 114, 178}},
       {"airways", {255, 90, 255}},
       {"subcutaneous fat", {240, 228, 66}},
       {"visceral fat", {230, 140, 0}},
       {"skeletal muscle", {205, 50, 50}},
       {"bone", {245, 240, 225}},
       {"cranial cavity", {150, 110, 230}},
       {"rest of the body", {0, 158, 115}}}};
  std::vector<ClassSummary> rows(kRows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].label = static_cast<int>(i + 1);
    rows[i].name = kRows[i].first;
    rows[i].colour = kRows[i].second;
  }
  return rows;
}

/// The level of 0 HU in a structure's histogram.
constexpr int kLevelOfWater = 1101;

/// The two indices of emphysema (Gevenois et al. 1995; Dirksen et al. 1999), from the joint
/// histogram of structures and levels.
void add_densitometry(std::span<const std::int64_t> counts, std::span<ClassSummary> rows) {
  constexpr int kEmphysema = -950;
  constexpr int kPercentile = 15;
  for (ClassSummary& row : rows) {
    std::vector<std::int64_t> up_to(kLevels);
    const auto own = counts.subspan(row.label * kLevels, kLevels);
    std::partial_sum(own.begin(), own.end(), up_to.begin());
    if (up_to.back() == 0) {
      row.percentile_15 = row.percent_below_950 = NAN;
      continue;
    }
    const std::int64_t rank = (up_to.back() * kPercentile + 99) / 100;
    row.percentile_15 =
        static_cast<double>(std::ranges::lower_bound(up_to, rank) - up_to.begin() - kLevelOfWater);
    row.percent_below_950 = 100 * static_cast<double>(up_to[kLevelOfWater + kEmphysema - 1]) /
                            static_cast<double>(up_to.back());
  }
}

}  // namespace

Compartments find_compartments(const CtScan& ct, const Anatomy& anatomy) {
  const Region cranial_cavity = find_cranial_cavity(ct, anatomy);
  return {divide_chest(ct, anatomy), cranial_cavity, find_body_wall(ct, anatomy, cranial_cavity)};
}

LabelVolume ct_structures(const Scan& scan, const Anatomy& anatomy,
                          const Compartments& compartments, const Model& tissues) {
  const auto& [chest, cranial_cavity, wall] = compartments;
  const auto tissue = [&](Label label) { return select(scan, scan.labels, label, label); };
  const Scan body = masked(scan, anatomy.body.whole);
  const Region fat = tissue(kFat);
  const Region lungs = tissue(kLung);
  paint(anatomy.body.whole, kRest, body.labels);
  paint(fat & wall.subcutaneous, kSubcutaneousFat, body.labels);
  paint(fat & wall.visceral, kVisceralFat, body.labels);
  paint(tissue(kSoftTissue) & wall.muscular, kMuscle, body.labels);
  paint(cranial_cavity, kCranialCavity, body.labels);
  paint(chest.airways, kAirways, body.labels);
  paint(tissue(kBone), kSkeleton, body.labels);
  paint(lungs - chest.left_lung, kRightLung, body.labels);
  paint(lungs & chest.left_lung, kLeftLung, body.labels);
  // Values are rounded down, so that none crosses a threshold.
  const std::vector<std::int64_t> counts =
      count_codes(body, levels_of(body, kLevelOfWater - 0.5, kLevels));
  LabelVolume structures = measure_regions(body, body.labels, structure_rows(),
                                           {tissues.is_full, {tissues.classes[kSoftTissue - 1]}});
  add_densitometry(counts, structures.regions);
  return structures;
}

MemoryNeed memory_for_ct_structures(const JobShape& shape) {
  // The most regions that the search holds beside the anatomy's. A byte has room for those that
  // stay.
  constexpr std::size_t kRegions = 24;
  return {.lasting = 1,
          .passing = 2 * sizeof(Level) + 1 + region_voxel_bytes(shape.grid.extent, kRegions)};
}

}  // namespace voxseg
