#include <algorithm>

#include "core/base/stopwatch.hpp"
#include "core/fit/pipeline.hpp"

namespace voxseg {
namespace {

/// 0 for a voxel that is outside, else the index of its cheapest class, from 1.
Buffer<std::uint16_t> look_up(const Image& image, const LookupTable& table, Device& device) {
  Buffer<float> converted;
  const auto* floats = std::get_if<Buffer<float>>(&image.samples);
  if (floats == nullptr) {
    converted = Buffer<float>(image.labels.size());
    std::ranges::copy(std::get<Buffer<std::uint16_t>>(image.samples), converted.begin());
    floats = &converted;
  }
  Buffer<std::uint16_t> indices(image.labels.size());
  device.look_up(table, floats->span(), indices.span());
  std::ranges::transform(indices, image.labels, indices.begin(), [](std::uint16_t k, Label inside) {
    return static_cast<std::uint16_t>(inside == kOutside ? 0 : k + 1);
  });
  return indices;
}

}  // namespace

Segmentation classify(Image& image, Model model, Device& device) {
  const Stopwatch watch;
  Segmentation result;
  result.model = std::move(model);
  const LookupTerms lookup(result.model, image.calibrations);
  const std::size_t classes = result.model.classes.size();
  if (classes < 2 || classes > kMaxClasses || lookup.table().has_anchors) {
    const Buffer<std::uint16_t> indices = look_up(image, lookup.table(), device);
    result.classes = summarise(image, indices.span(), result.model);
    finish(indices.span(), image, device, result);
  } else {
    // The pass that ends EM, so that a saved model gives its labels again, bit for bit.
    auto backend =
        device.load(voxels_of(image, std::vector(image.channels(), Window{-1e36F, 1e36F})));
    backend->assign(ClassTerms(result.model, image.calibrations, Weights::included));
    backend->collect_labels();
    backend.reset();
    result.classes = summarise(image, image.labels.span(), result.model);
    finish<Label>(image.labels.span(), image, device, result);
  }
  result.stages.push_back({"classify", 1, "done", watch.seconds()});
  return result;
}

}  // namespace voxseg
