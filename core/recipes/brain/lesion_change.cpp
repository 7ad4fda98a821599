#include "core/recipes/brain/lesion_change.hpp"

#include "core/ops/parts/parts.hpp"
#include "core/registration/groupwise_registration.hpp"

namespace voxseg {
namespace {

/// Chosen on the patients of docs/change.md.
struct LesionChangeParameters {
  /// A fresh voxel's deviation from white matter has risen by this proportion of what it now is,
  /// and by this one of the range of the tissues' means.
  float least_rise = 0.5F;
  float least_contrast = 0.1F;
  /// A lesion is new if none of it was one, and this proportion of it is fresh.
  double new_proportion = 0.5;
  /// Any other has grown if its fresh voxels fill so much, and this proportion of it; or in any
  /// case the third.
  double least_growth_ml = 0.03;
  double grown_proportion = 0.15;
  double certain_growth_ml = 0.5;
};
constexpr LesionChangeParameters kLesionChange;

/// A visit's lesions and intensities, by positions in the common space.
class LesionView {
 public:
  explicit LesionView(const JointVisit& visit)
      : survey_(*visit.survey),
        channel_(survey_.channels[survey_.lesion_channel]),
        to_voxels_((visit.to_common * Affine::of(survey_.grid)).inverse()),
        image_(view_of(channel_.image, survey_.pose * visit.to_common.inverse())) {}

  [[nodiscard]] bool has_lesion_at(Float3 position) const {
    return survey_.has_lesion_at(to_voxels_(position.as<Vector3>()));
  }

  /// From white matter's mean, in the range of the tissues'. It is NaN where the scan has no data.
  [[nodiscard]] float deviation_at(Float3 position) const {
    const float bias = bias_at(channel_.bias.frame, channel_.bias.coefficients,
                               rounded_site(to_voxels_(position.as<Vector3>())));
    return (image_.at(position).value / bias - channel_.means.white) / channel_.means.range();
  }

 private:
  const VisitSurvey& survey_;
  const ChannelSurvey& channel_;
  Affine to_voxels_;
  BinnedImage image_;
};

}  // namespace

LesionChange lesion_change(const Scan& scan, const Lesions& lesions, const JointVisit& now,
                           const JointVisit& earlier) {
  enum : Label { kFresh = 1, kOld };
  const LesionView present(now);
  const LesionView past(earlier);
  const Extent extent = scan.grid.extent;
  const FloatAffine to_common = FloatAffine::of(now.to_common * Affine::of(now.survey->grid));
  // Where a lesion ends within a voxel is not known, least of all across thick slices.
  std::vector<Float3> offsets{{}};
  for (const JointVisit* visit : {&now, &earlier}) {
    for (const Vector3& step : visit->survey->grid.steps) {
      for (const double half : {-0.5, 0.5})
        offsets.push_back(Float3::of(visit->to_common.linear(half * step)));
    }
  }
  const auto mark_of = [&](std::size_t voxel) -> Label {
    const Float3 here = to_common(Float3::at(site_of(voxel, extent)));
    const Float3 there = earlier.from_template.view()(now.in_template(here));
    if (past.has_lesion_at(there)) return kOld;
    const float deviation = present.deviation_at(here);
    const float sign = deviation < 0 ? -1.0F : 1.0F;
    const float least =
        std::max(kLesionChange.least_rise * sign * deviation, kLesionChange.least_contrast);
    const auto has_risen = [&](Float3 offset) {
      return sign * (deviation - past.deviation_at(there + offset)) >= least;
    };
    return std::ranges::all_of(offsets, has_risen) ? kFresh : 0;
  };
  Buffer<Label> marks = scan.queue->take(lesion_mask(scan, lesions));
  for_pieces(marks.size(), kVoxelsPerPiece, [&](Range piece) {
    for (std::size_t voxel = piece.begin; voxel < piece.end; ++voxel) {
      if (marks[voxel] != 0) marks[voxel] = mark_of(voxel);
    }
  });

  const Volume<Label> marked = scan.queue->upload(extent, marks.span());
  const std::vector<Region> regions{select(scan, marked, kFresh, kFresh),
                                    select(scan, marked, kOld, kOld)};
  const double voxel_ml = scan.grid.voxel_volume_mm3() / 1000;
  LesionChange change;
  for (const PlacedSums& part : place_parts(lesions.region, kLesionLinks, regions, 1, {})) {
    const double fresh_ml = static_cast<double>(part.marked[0]) * voxel_ml;
    if (part.marked[1] == 0 && part.share(0) >= kLesionChange.new_proportion) {
      ++change.new_lesions.count;
      change.new_lesions.volume_ml += static_cast<double>(part.voxels) * voxel_ml;
    } else if (fresh_ml >= (part.share(0) >= kLesionChange.grown_proportion
                                ? kLesionChange.least_growth_ml
                                : kLesionChange.certain_growth_ml)) {
      ++change.grown_lesions.count;
      change.grown_lesions.volume_ml += fresh_ml;
    }
  }
  return change;
}

}  // namespace voxseg
