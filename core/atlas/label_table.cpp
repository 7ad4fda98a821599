#include "core/atlas/label_table.hpp"

#include <algorithm>

#include "core/atlas/atlas.hpp"

namespace voxseg {

std::vector<std::optional<std::uint16_t>> LabelTable::indices_by_number() const {
  std::vector<std::optional<std::uint16_t>> indices(kAllCodes);
  for (std::size_t i = labels.size(); i-- > 0;)
    indices[labels[i].number] = static_cast<std::uint16_t>(i);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    for (const auto [first, last] : labels[i].aliases)
      std::fill(&indices[first], &indices[last] + 1, static_cast<std::uint16_t>(i));
  }
  return indices;
}

std::size_t LabelTable::intensity_class(std::string_view name) const {
  const auto found = std::ranges::find(intensity_classes, name, &IntensityClass::name);
  if (found == intensity_classes.end())
    throw unsound_atlas("it has no intensity class '" + std::string(name) + "'");
  return static_cast<std::size_t>(found - intensity_classes.begin());
}

Label LabelTable::bias_label(std::size_t intensity_class) const {
  if (intensity_class >= intensity_classes.size()) return kOutside;
  const auto& shared = intensity_classes[intensity_class].bias_class;
  return shared ? static_cast<Label>(*shared + 1) : kOutside;
}

std::size_t LabelTable::first_label_of(std::size_t intensity_class) const {
  return static_cast<std::size_t>(
      std::ranges::find(labels, intensity_class, &AtlasLabel::intensity_class) - labels.begin());
}

std::vector<float> LabelTable::within(Zone zone, float value) const {
  std::vector<float> values;
  for (const IntensityClass& own : intensity_classes)
    values.push_back(own.zone >= zone ? value : 0);
  return values;
}

std::vector<HistogramPrior> LabelTable::histogram_priors() const {
  std::vector<HistogramPrior> priors(intensity_classes.size());
  std::ranges::transform(intensity_classes, priors.begin(), &IntensityClass::histogram);
  return priors;
}

bool LabelTable::has_mirrors() const {
  return std::ranges::any_of(labels, [](const AtlasLabel& own) { return own.mirror.has_value(); });
}

std::vector<std::size_t> LabelTable::structures() const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i].is_structure()) found.push_back(i);
  }
  std::ranges::stable_sort(found, {}, [&](std::size_t i) { return labels[i].number; });
  return found;
}

std::vector<std::uint16_t> LabelTable::structure_indices() const {
  const std::vector<std::size_t> sorted = structures();
  std::vector<std::uint16_t> indices;
  for (const AtlasLabel& label : labels) {
    const auto found = std::ranges::lower_bound(sorted, label.counts_to.value_or(label.number), {},
                                                [&](std::size_t i) { return labels[i].number; });
    indices.push_back(
        static_cast<std::uint16_t>(label.classes.empty() ? 0 : found - sorted.begin() + 1));
  }
  return indices;
}

}  // namespace voxseg
