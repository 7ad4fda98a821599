// An atlas's anatomy, as its file gives it. docs/atlas.md has the keys.
//
// A label is what the atlas has probabilities of. Labels of one appearance share an intensity
// class, which is all that a registration tells apart. An output class is what a voxel is labelled
// with, and a structure is a label that is also reported by itself.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/colour.hpp"
#include "core/math/label.hpp"
#include "core/model/histogram_classes.hpp"

namespace voxseg {

/// Where an intensity class lies, from the outside in.
enum class Zone {
  /// Air, and what no map covered.
  outside,
  surroundings,
  /// What closely envelops the organ, and gives the registration its outline.
  margin,
  organ
};

struct IntensityClass {
  std::string name;
  Zone zone = Zone::organ;
  HistogramPrior histogram = {};
  /// The index of the class with whose samples its own are to be equally bright everywhere, which
  /// may be itself. Without one, it has no say in the bias field.
  std::optional<std::size_t> bias_class = std::nullopt;
};

struct AtlasLabel {
  /// Its value in label maps and in the structures.
  std::uint16_t number = 0;
  std::string name;
  std::size_t intensity_class = 0;
  /// The output classes, from 1, that its voxels may get. The background has none.
  std::vector<int> classes = {};
  std::optional<Colour> colour = std::nullopt;
  /// The number of its mirror image, if that is another label.
  std::optional<std::uint16_t> mirror = std::nullopt;
  /// A factor on its prior probability.
  float weight = 1;
  /// The number of the structure that it counts to, if it is none itself.
  std::optional<std::uint16_t> counts_to = std::nullopt;
  /// Ranges of further numbers that stand for it in label maps.
  std::vector<std::array<std::uint16_t, 2>> aliases = {};

  [[nodiscard]] bool is_structure() const { return !classes.empty() && !counts_to; }
};

struct LabelTable {
  /// The limits follow from the bytes that hold an index. A few classes are left for a background.
  static constexpr std::size_t kMostLabels = 65535;
  static constexpr std::size_t kMostClasses = 240;
  static constexpr std::size_t kMostIntensityClasses = 254;

  /// The names of the output classes.
  std::vector<std::string> classes;
  std::vector<IntensityClass> intensity_classes;
  std::vector<AtlasLabel> labels;

  /// For each number that a label map can hold, the index of the first label that has it or has it
  /// for an alias.
  [[nodiscard]] std::vector<std::optional<std::uint16_t>> indices_by_number() const;

  /// The index of the intensity class with this name. Throws an input error if there is none.
  [[nodiscard]] std::size_t intensity_class(std::string_view name) const;

  /// The index of the first label of an intensity class, or the number of labels if it has none.
  [[nodiscard]] std::size_t first_label_of(std::size_t intensity_class) const;

  /// The label of an intensity class's samples in the fit of a bias field, which leaves out those
  /// with kOutside. That is also the label for an index beyond the classes, such as kNoClass.
  [[nodiscard]] Label bias_label(std::size_t intensity_class) const;

  [[nodiscard]] Zone zone_of(const AtlasLabel& label) const {
    return intensity_classes[label.intensity_class].zone;
  }
  /// For each intensity class: `value` if it lies in this zone or further in, and else 0.
  [[nodiscard]] std::vector<float> within(Zone zone, float value) const;
  [[nodiscard]] std::vector<HistogramPrior> histogram_priors() const;

  [[nodiscard]] bool has_mirrors() const;

  /// The indices of the labels that are structures, in the order of their numbers.
  [[nodiscard]] std::vector<std::size_t> structures() const;
  /// For each label, its structure's place in that list from 1, or 0 for the background.
  [[nodiscard]] std::vector<std::uint16_t> structure_indices() const;
};

}  // namespace voxseg
