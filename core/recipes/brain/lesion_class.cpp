#include "core/recipes/brain/lesion_class.hpp"

namespace voxseg {
namespace {

/// Chosen on the patients of docs/accuracy.md, and on its healthy heads.
struct LesionClassParameters {
  /// With a FLAIR: the header's a and b, and the most that they may give.
  float attenuated_prior = 0.04F;
  float attenuated_gain = 5;
  float most_prior = 0.5F;
  /// Without one: the header's w and d.
  float plain_weight = 1.8F;
  float plain_depth = 50;
  /// The prior in grey matter, where only a FLAIR shows lesions; and anywhere.
  float grey_prior = 0.002F;
  float least_prior = 1e-4F;
  /// The priors of what is healthy and yet bright in a FLAIR: the plexus and flowing CSF, limbic
  /// cortex, and the tracts of the brain stem.
  float ventricle_variants = 0.04F;
  float grey_variants = 0.003F;
  float stem_variants = 0.02F;

  /// In standard deviations: how far above healthy tissue a FLAIR's lesions begin, and how far
  /// from white matter those of other contrasts do.
  float attenuated_margin = 1.75F;
  float plain_margin = 1.5F;
  /// The last part of the way from white matter to CSF is fluid in a cavity, and no lesion.
  float fluid_part = 0.25F;
  /// The shape of a lesion of any intensity, such as a tumour that enhances; and where the FLAIR
  /// has no data.
  float least_shape = 0.01F;
  float unseen_shape = 0.01F;
};
constexpr LesionClassParameters kLesionClass;

LesionShape attenuated_shape(const TypicalMeans& means, float sd) {
  const float from = std::max(means.grey, means.white) + kLesionClass.attenuated_margin * sd;
  return {.from = {from, kBitsPerSd / sd}, .unseen = kLesionClass.unseen_shape};
}

LesionShape plain_shape(const TypicalMeans& means, float sd) {
  const float towards_csf = means.csf < means.white ? -1 : 1;
  const float margin = kLesionClass.plain_margin * sd;
  const float fluid = std::max(margin, kLesionClass.fluid_part * std::abs(means.csf - means.white));
  return {.from = {means.white + towards_csf * margin, towards_csf * kBitsPerSd / sd},
          .factor = 1,
          .to = {means.csf - towards_csf * fluid, -towards_csf * kBitsPerSd / sd}};
}

}  // namespace

void derive_lesion_class(TissueModel& model, const HeadClasses& known) {
  const LesionClassParameters& own = kLesionClass;
  MixelModel& mixels = model.mixels;
  const bool has_flair = model.has_flair();
  for (std::size_t i = 0; i < mixels.channels.size(); ++i) {
    const TypicalMeans means(mixels, known, i);
    LesionShape& shape = mixels.channels[i].lesion;
    if (!has_flair) {
      shape = plain_shape(means, mixels.sd(i));
    } else {
      shape = model.is_attenuated[i] != 0 ? attenuated_shape(means, mixels.sd(i)) : LesionShape{};
    }
  }
  mixels.rule.least_lesions = own.least_prior;
  mixels.rule.lesion_depth = has_flair ? 0 : own.plain_depth;
  mixels.rule.least_shape = own.least_shape;

  const auto load = static_cast<float>(model.fit.lesions);
  const float prior =
      has_flair ? std::min(own.attenuated_prior + own.attenuated_gain * load, own.most_prior)
                : own.plain_weight;
  const std::size_t labels = mixels.labels.size() / kTissues;
  for (std::size_t i = 0; i < labels; ++i) {
    MixelLabel& csf = mixels.labels[kCsf * labels + i];
    MixelLabel& grey = mixels.labels[kGreyMatter * labels + i];
    MixelLabel& white = mixels.labels[kWhiteMatter * labels + i];
    const bool is_stem = white.component == known.brain_stem;
    csf.variants = has_flair && csf.component == known.ventricle ? own.ventricle_variants : 0;
    grey.lesions = has_flair ? own.grey_prior : 0;
    grey.variants = has_flair ? own.grey_variants : 0;
    // Without a FLAIR, the brain stem's own nuclei would pass for lesions.
    white.deep_lesions = is_stem && !has_flair ? 0 : prior;
    white.variants = has_flair && is_stem ? own.stem_variants : 0;
  }
}

}  // namespace voxseg
