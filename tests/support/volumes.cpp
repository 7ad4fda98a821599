#include "tests/support/volumes.hpp"

#include <algorithm>
#include <cmath>

#include "core/ops/mask/mask.hpp"
#include "core/phantom/phantom.hpp"
#include "core/recipes/plain/plain_recipe.hpp"

namespace voxseg::test {
namespace {

PlainRecipe recipe_of(FitOptions fit, const Extras& extras) {
  if (extras.start) fit.classes = static_cast<int>(extras.start->classes.size());
  return PlainRecipe({.fit = fit,
                      .given = {extras.start},
                      .outputs = extras.outputs,
                      .keeps_sample = !extras.outputs.empty()});
}

}  // namespace

Image image_of(const Extent& extent, std::span<const double> values, Storage storage) {
  const Calibration calibration{.is_whole = storage == Storage::codes};
  Image image{Grid{extent},
              {},
              std::vector(values.size() / extent.voxels(), calibration),
              Buffer<Label>(extent.voxels())};
  std::ranges::transform(values.first(extent.voxels()), image.labels.begin(),
                         [](double value) { return std::isnan(value) ? kOutside : Label{1}; });
  if (storage == Storage::floats) {
    Buffer<float> floats(values.size());
    std::transform(values.begin(), values.end(), floats.begin(),
                   [](double value) { return static_cast<float>(value); });
    image.samples = std::move(floats);
  } else {
    Buffer<std::uint16_t> codes(values.size());
    std::transform(values.begin(), values.end(), codes.begin(), [](double value) {
      return static_cast<std::uint16_t>(std::isnan(value) ? 0 : std::lround(value));
    });
    image.samples = std::move(codes);
  }
  return image;
}

Image image_of(std::span<const double> values, Storage storage) {
  return image_of({values.size(), 1, 1}, values, storage);
}

Image phantom_image(const Extent& extent, int classes, Storage storage) {
  const Phantom phantom = make_phantom({.extent = extent, .classes = classes});
  std::vector<double> values(phantom.intensities.begin(), phantom.intensities.end());
  for (double& value : values) value += 1000;
  return image_of(extent, values, storage);
}

Image phantom_channels(const Extent& extent, int classes, std::size_t channels) {
  std::vector<double> values;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const Phantom phantom = make_phantom({extent, classes, 25 * std::sqrt(channels), channel + 1});
    values.insert(values.end(), phantom.intensities.begin(), phantom.intensities.end());
  }
  return image_of(extent, values, Storage::floats);
}

IntensityStatistics statistics_in(Image& image, int classes) {
  Queue host;
  return intensity_statistics(upload(host, image), classes);
}

Demand demand_to_segment(Image& image, const FitOptions& options, const Extras& extras) {
  return recipe_of(options, extras).demand({.image = image, .priors = extras.priors});
}

Segmentation segment_on(Queue& queue, Image& image, const FitOptions& options,
                        const Extras& extras) {
  Segmentation result =
      recipe_of(options, extras).run(queue, {.image = image, .priors = extras.priors});
  digest_labels(image, result);
  return result;
}

Segmentation segment_on(Device& device, Image& image, const FitOptions& options,
                        const Extras& extras) {
  const Demand demand = demand_to_segment(image, options, extras);
  return segment_on(*device.open(demand, SIZE_MAX), image, options, extras);
}

Segmentation classify_on(Queue& queue, Image& image, const Model& model) {
  Segmentation result = classify(upload(queue, image), image, model);
  digest_labels(image, result);
  return result;
}

Segmentation classify_on(Device& device, Image& image, const Model& model) {
  return classify_on(*device.open(demand_to_classify(image, model), SIZE_MAX), image, model);
}

}  // namespace voxseg::test
