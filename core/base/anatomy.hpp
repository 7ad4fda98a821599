// The parts of a head that an atlas tells apart. docs/atlas.md lists them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace voxseg {

/// Parts that look alike in any MR contrast. Each has one histogram.
enum class Look : std::uint8_t {
  unseen,
  air,
  skin,
  soft,
  eye,
  bone,
  marrow,
  vessel,
  canal,
  csf,
  inner_vessel,
  ventricle,
  plexus,
  cortex,
  cerebellum,
  striatum,
  thalamus,
  pallidum,
  white,
  stem
};
constexpr std::size_t kLooks = static_cast<std::size_t>(Look::stem) + 1;

constexpr std::size_t index_of(Look look) {
  return static_cast<std::size_t>(look);
}

/// The label that a part's voxels get.
enum class Tissue : std::uint8_t {
  none,
  csf,
  grey,
  white,
  /// Grey where the atlas puts it, however much it looks like white matter, and nowhere else.
  deep_grey,
  /// Grey or white, as it looks.
  either
};

struct Part {
  /// FreeSurfer's, for a part that has a tissue.
  std::uint16_t number;
  std::string_view name;
  Look look;
  Tissue tissue = Tissue::none;
  /// The number of its mirror image, if that is another part.
  std::uint16_t other_side = 0;
};

/// Beyond the field of view of the maps that an atlas was made from.
constexpr std::uint16_t kUnseenNumber = 65535;

constexpr auto kParts = std::to_array<Part>({
    {0, "air", Look::air},
    {2, "Left-Cerebral-White-Matter", Look::white, Tissue::white, 41},
    {3, "Left-Cerebral-Cortex", Look::cortex, Tissue::grey, 42},
    {4, "Left-Lateral-Ventricle", Look::ventricle, Tissue::csf, 43},
    {5, "Left-Inf-Lat-Vent", Look::ventricle, Tissue::csf, 44},
    {7, "Left-Cerebellum-White-Matter", Look::stem, Tissue::white, 46},
    {8, "Left-Cerebellum-Cortex", Look::cerebellum, Tissue::grey, 47},
    {10, "Left-Thalamus", Look::thalamus, Tissue::deep_grey, 49},
    {11, "Left-Caudate", Look::striatum, Tissue::deep_grey, 50},
    {12, "Left-Putamen", Look::striatum, Tissue::deep_grey, 51},
    {13, "Left-Pallidum", Look::pallidum, Tissue::deep_grey, 52},
    {14, "3rd-Ventricle", Look::ventricle, Tissue::csf},
    {15, "4th-Ventricle", Look::ventricle, Tissue::csf},
    {16, "Brain-Stem", Look::stem, Tissue::white},
    {17, "Left-Hippocampus", Look::cortex, Tissue::deep_grey, 53},
    {18, "Left-Amygdala", Look::cortex, Tissue::deep_grey, 54},
    {24, "CSF", Look::csf, Tissue::csf},
    {26, "Left-Accumbens-area", Look::cortex, Tissue::grey, 58},
    {28, "Left-VentralDC", Look::stem, Tissue::either, 60},
    {30, "vessels amid the brain", Look::inner_vessel, Tissue::csf},
    {31, "Left-choroid-plexus", Look::plexus, Tissue::csf, 63},
    {41, "Right-Cerebral-White-Matter", Look::white, Tissue::white, 2},
    {42, "Right-Cerebral-Cortex", Look::cortex, Tissue::grey, 3},
    {43, "Right-Lateral-Ventricle", Look::ventricle, Tissue::csf, 4},
    {44, "Right-Inf-Lat-Vent", Look::ventricle, Tissue::csf, 5},
    {46, "Right-Cerebellum-White-Matter", Look::stem, Tissue::white, 7},
    {47, "Right-Cerebellum-Cortex", Look::cerebellum, Tissue::grey, 8},
    {49, "Right-Thalamus", Look::thalamus, Tissue::deep_grey, 10},
    {50, "Right-Caudate", Look::striatum, Tissue::deep_grey, 11},
    {51, "Right-Putamen", Look::striatum, Tissue::deep_grey, 12},
    {52, "Right-Pallidum", Look::pallidum, Tissue::deep_grey, 13},
    {53, "Right-Hippocampus", Look::cortex, Tissue::deep_grey, 17},
    {54, "Right-Amygdala", Look::cortex, Tissue::deep_grey, 18},
    {58, "Right-Accumbens-area", Look::cortex, Tissue::grey, 26},
    {60, "Right-VentralDC", Look::stem, Tissue::either, 28},
    {63, "Right-choroid-plexus", Look::plexus, Tissue::csf, 31},
    {502, "vessels", Look::vessel},
    {506, "eyes", Look::eye},
    {507, "soft tissue", Look::soft},
    {511, "skin", Look::skin},
    {512, "spinal cord", Look::stem},
    {513, "spinal CSF", Look::canal},
    {515, "bone", Look::bone},
    {516, "marrow", Look::marrow},
    {kUnseenNumber, "unseen", Look::unseen},
});

/// A part's place in kParts.
using PartIndex = std::uint8_t;

constexpr std::optional<PartIndex> find_part(std::uint32_t number) {
  for (std::size_t i = 0; i < kParts.size(); ++i) {
    if (kParts[i].number == number) return static_cast<PartIndex>(i);
  }
  return std::nullopt;
}

/// Of a number that is in kParts.
constexpr PartIndex part_numbered(std::uint32_t number) {
  return find_part(number).value_or(0);
}

/// The structure that a part counts to: the plexus to its ventricle, and vessels to the CSF.
constexpr std::uint16_t structure_of(const Part& part) {
  if (part.look == Look::plexus) return part.number < part.other_side ? 4 : 43;
  return part.look == Look::inner_vessel ? 24 : part.number;
}

constexpr bool is_in_brain(Look look) {
  return look >= Look::ventricle;
}
constexpr bool is_in_cranium(Look look) {
  return look >= Look::csf;
}

}  // namespace voxseg
