// Seeded volumes for tests.
#pragma once

#include <span>
#include <vector>

#include "core/base/image.hpp"
#include "core/device/device.hpp"
#include "core/model/intensity_statistics.hpp"
#include "core/recipes/plain/classify.hpp"
#include "core/recipes/recipe.hpp"

namespace voxseg::test {

enum class Storage { codes, floats };

/// Values stored as codes are rounded, and must lie in [0, 65535]. Floats may be several channels,
/// one after another. NaN in the first is outside.
Image image_of(const Extent& extent, std::span<const double> values, Storage storage);

/// One row.
Image image_of(std::span<const double> values, Storage storage);

Image phantom_image(const Extent& extent, int classes, Storage storage);

/// Each channel has noise of its own, and together they tell the classes apart about as well as
/// one.
Image phantom_channels(const Extent& extent, int classes, std::size_t channels);

/// On the CPU.
IntensityStatistics statistics_in(Image& image, int classes);

/// What a job may have beside the options of its fit.
struct Extras {
  std::optional<Model> start = std::nullopt;
  std::span<const PriorCode> priors = {};
  std::set<Output> outputs = {};
};

/// By the plain recipe.
Demand demand_to_segment(Image& image, const FitOptions& options = {}, const Extras& extras = {});
Segmentation segment_on(Queue& queue, Image& image, const FitOptions& options = {},
                        const Extras& extras = {});
Segmentation segment_on(Device& device, Image& image, const FitOptions& options = {},
                        const Extras& extras = {});

Segmentation classify_on(Queue& queue, Image& image, const Model& model);
Segmentation classify_on(Device& device, Image& image, const Model& model);

inline std::vector<Label> labels_of(const Image& image) {
  return {image.labels.begin(), image.labels.end()};
}

}  // namespace voxseg::test
