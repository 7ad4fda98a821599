#include "core/recipes/brain/visit_survey.hpp"

#include "core/atlas/atlas_fit.hpp"
#include "core/base/digest.hpp"
#include "core/registration/groupwise_registration.hpp"
#include "core/registration/smoothing.hpp"

namespace voxseg {
namespace {

/// Interpolation then adds little blur of its own, wherever a point falls between the voxels.
constexpr Smoothing kSurveySmoothing{.sd = 1.1, .spacing = 1.5};

/// The indices of the voxels that the atlas's box covers.
Bounds indices_within(const Bounds& box, const Affine& to_indices) {
  Bounds indices;
  for (unsigned corner = 0; corner < 8; ++corner) {
    const auto along = [&](unsigned axis) {
      return ((corner >> axis & 1) != 0 ? box.high : box.low)[axis];
    };
    indices.add(to_indices({along(0), along(1), along(2)}));
  }
  return indices;
}

template <class T>
void add_bytes(Digest& digest, std::span<const T> values) {
  digest.add({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

std::string digest_of(const VisitSurvey& survey) {
  Digest digest;
  add_bytes<Vector3>(digest, survey.grid.steps);
  add_bytes<std::uint64_t>(digest, survey.lesions);
  add_bytes<Float3>(digest, survey.registration.to_atlas.field().value().vectors);
  for (const ChannelSurvey& channel : survey.channels) {
    add_bytes<float>(digest,
                     std::array{channel.means.csf, channel.means.grey, channel.means.white});
    if (const auto* values = std::get_if<Buffer<float>>(&channel.image.samples))
      add_bytes(digest, values->span());
  }
  return digest.text();
}

}  // namespace

bool VisitSurvey::has_lesion_at(const Vector3& indices) const {
  if (!Bounds::of(grid.extent).holds(indices)) return false;
  return std::ranges::binary_search(lesions,
                                    unpadded(size_of(grid.extent)).index(rounded_site(indices)));
}

VisitSurvey survey_of(const Job& job, const AtlasPyramid& atlas, const Head& head,
                      const FitState& state, const TissueModel& model, const Lesions& lesions) {
  const Affine& affine = head.to_atlas.before();
  const Image& image = job.inputs.image;
  VisitSurvey survey{static_cast<const HeadRegistration&>(head),
                     in_atlas_units(image.grid, atlas.description().unit_mm),
                     rotation_of(affine) * translated_by(-1 * affine.inverse()({}))};
  const auto flair = std::ranges::find(model.is_attenuated, 1);
  survey.lesion_channel = model.has_flair() ? flair - model.is_attenuated.begin() : head.lead;

  Grid posed = survey.grid;
  posed.origin = survey.pose(posed.origin);
  for (Vector3& step : posed.steps) step = survey.pose.linear(step);
  const Bounds indices =
      indices_within(atlas.box().bounds, (affine * Affine::of(survey.grid)).inverse());
  const HeadClasses known(atlas.description().table);
  for (std::size_t i = 0; i < image.channels(); ++i) {
    const float zero = head.magnitudes[i].zero();
    ChannelSurvey& channel = survey.channels.emplace_back(
        ChannelSurvey{{model.mixels, known, i}, model.is_attenuated[i] != 0, {}});
    for (float* mean : {&channel.means.csf, &channel.means.grey, &channel.means.white})
      *mean -= zero;
    if (i == head.lead || state.bias)
      channel.bias = i == head.lead ? head.bias.fields.front() : state.bias.value().fields[i];
    if (i == head.lead || i == survey.lesion_channel)
      channel.image = smoothed(image, posed, i, zero, indices, kSurveySmoothing);
  }

  for (std::size_t k = 0; k < model.mixels.components(); ++k)
    survey.means.push_back(model.mixels.mean(k, head.lead) - head.magnitudes[head.lead].zero());

  const Buffer<Label> mask = job.queue.take(lesion_mask(state.scan, lesions));
  for (std::size_t voxel = 0; voxel < mask.size(); ++voxel) {
    if (mask[voxel] != 0) survey.lesions.push_back(voxel);
  }
  survey.digest = digest_of(survey);
  return survey;
}

std::size_t bytes_of_survey() {
  // Two smooth copies of 3 million voxels, and the registration's values at its points.
  return std::size_t{32} << 20;
}

}  // namespace voxseg
