#include "core/view/palette.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/io/seal.hpp"

namespace voxseg::view {

namespace {

/// The number that the specification's own table has for it.
std::string bids_label(const std::string& name) {
  const std::map<std::string, std::string> labels{{"grey matter", "1"},
                                                  {"white matter", "2"},
                                                  {"CSF", "3"},
                                                  {"bone", "4"},
                                                  {"soft tissue", "5"}};
  return labels.contains(name) ? labels.at(name) : "n/a";
}

}  // namespace

Colour colour_of(int label) {
  // Okabe and Ito's colours.
  constexpr std::array<Colour, 7> kFirst{{{0, 114, 178},
                                          {0, 158, 115},
                                          {240, 228, 66},
                                          {213, 94, 0},
                                          {204, 121, 167},
                                          {86, 180, 233},
                                          {230, 159, 0}}};
  if (label <= std::ssize(kFirst)) return kFirst.at(label - 1);
  // Steps of the golden ratio round the hues never come back to the same one.
  const double hue = 6 * std::fmod(label * 0.6180339887, 1.0);
  const auto part = [&](double offset) {
    const double strength = std::clamp(std::abs(std::fmod(hue + offset, 6.0) - 3) - 1, 0.0, 1.0);
    return static_cast<std::uint8_t>(50 + strength * (205 - 35 * (label % 3)));
  };
  return {part(0), part(4), part(2)};
}

std::string hex_of(Colour colour) {
  return fmt::format("#{:02x}", fmt::join(colour, ""));
}

std::string colour_table(const std::map<int, std::string>& names,
                         const std::filesystem::path& file) {
  const bool is_slicer = file.extension() == ".ctbl";
  const bool is_bids = file.extension() == ".tsv";
  const std::string seal = "; " + io::blank_seal() + "\n";
  std::string table =
      "# ITK-SnAP Label Description File" + seal + "0 0 0 0 0 0 0 \"Clear Label\"\n";
  if (is_slicer) table = "# Color table file" + seal + "0 Background 0 0 0 0\n";
  if (is_bids) table = "index\tname\tcolor\tmapping\n";
  for (const auto& [label, given] : names) {
    std::string name = given.empty() ? fmt::format("label {}", label) : given;
    std::ranges::replace(name, '"', '\'');
    const Colour colour = colour_of(label);
    if (is_slicer) {
      std::ranges::replace(name, ' ', '_');
      table += fmt::format("{} {} {} 255\n", label, name, fmt::join(colour, " "));
    } else if (is_bids) {
      table += fmt::format("{}\t{}\t{}\t{}\n", label, name, hex_of(colour), bids_label(name));
    } else {
      table += fmt::format("{} {} 1 1 1 \"{}\"\n", label, fmt::join(colour, " "), name);
    }
  }
  return table;
}

}  // namespace voxseg::view
