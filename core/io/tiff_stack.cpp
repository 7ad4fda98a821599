#include "core/io/tiff_stack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "core/io/byte_source.hpp"
#include "core/io/claims.hpp"
#include "core/io/number_text.hpp"
#include "core/io/units.hpp"

namespace voxseg::io {
namespace {

struct Axes {
  double slices;
  double channels = 1;
  double volumes = 1;
  /// From the fastest, by the letters Z, C and T.
  std::string order = "CZT";
  Vector3 spacing{1, 1, 1};
  bool has_unknown_unit = false;

  double mm_per(const std::string& unit) {
    const auto mm = mm_per_unit(unit);
    has_unknown_unit |= !mm;
    return mm.value_or(1);
  }
};

/// What stands between `opening` and `closing`, or "".
std::string text_after(std::string_view text, const std::string& opening, char closing) {
  const std::size_t at = text.find(opening);
  if (at == std::string_view::npos) return "";
  text.remove_prefix(at + opening.size());
  return std::string(text.substr(0, text.find(closing)));
}

void read_imagej(const TiffStack& stack, Axes& axes) {
  const auto field = [&](const std::string& key) {
    return text_after(stack.description, "\n" + key + "=", '\n');
  };
  const auto number = [&](const std::string& key, double absent) {
    return parse_number(field(key)).value_or(absent);
  };
  axes.channels = number("channels", 1);
  axes.volumes = number("frames", 1);
  axes.slices = number("slices", number("images", axes.slices) / axes.channels / axes.volumes);
  if (field("unit").empty()) return;
  const double mm = axes.mm_per(field("unit"));
  axes.spacing =
      mm * Vector3{stack.pixel_width, stack.pixel_height, std::abs(number("spacing", 1))};
}

void read_ome(std::string xml, std::size_t samples, Axes& axes) {
  std::ranges::replace(xml, '\'', '"');
  const auto field = [&](const std::string& key) {
    return text_after(xml, " " + key + "=\"", '"');
  };
  const auto number = [&](const std::string& key) { return parse_number(field(key)).value_or(1); };
  axes.slices = number("SizeZ");
  axes.channels = number("SizeC") / static_cast<double>(samples);
  axes.volumes = number("SizeT");
  const std::string order = field("DimensionOrder");
  if (std::ranges::is_permutation(order, std::string_view("XYZCT")) && order.starts_with("XY"))
    axes.order = order.substr(2);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::string key = std::string("PhysicalSize") + "XYZ"[axis];
    if (field(key).empty()) continue;
    axes.spacing[axis] =
        number(key) * axes.mm_per(field(key + "Unit").empty() ? "um" : field(key + "Unit"));
  }
}

/// tifffile records the array's shape, and the axes' letters only if it is given them.
void read_shaped(const std::string& json, std::size_t samples, Axes& axes) {
  std::istringstream shape(text_after(json, "\"shape\": [", ']'));
  const std::string letters = text_after(json, "\"axes\": \"", '"');
  std::vector<std::pair<char, double>> longer;
  char comma = 0;
  std::size_t axis = 0;
  for (double size = 0; shape >> size; shape >> comma, ++axis) {
    if (size > 1) longer.emplace_back(axis < letters.size() ? letters[axis] : '?', size);
  }
  // The first few make up the pages.
  Axes found = axes;
  found.slices = 1;
  found.order.clear();
  double pages = 1;
  for (const auto& [letter, size] : longer) {
    if (pages >= axes.slices || (letter == 'S' && samples > 1)) break;
    const char kind = letter == 'C' || letter == 'T' ? letter : 'Z';
    if (found.order.find(kind) != std::string::npos) {
      throw input_error("its pages lie along several axes, and it does not say which is which",
                        "Save it as an ImageJ hyperstack or as OME-TIFF, with its axes named");
    }
    found.order.insert(0, 1, kind);
    (kind == 'C' ? found.channels : (kind == 'T' ? found.volumes : found.slices)) = size;
    pages *= size;
  }
  // Pages that were appended one by one are not in the first one's shape.
  if (pages > 1) axes = found;
}

}  // namespace

void arrange_pages(const TiffStack& stack, Picture& picture) {
  const auto pages = static_cast<double>(stack.extent.z);
  Axes axes{pages};
  if (const double mm = stack.mm_per_resolution_unit; mm > 0) {
    axes.spacing = {mm * stack.pixel_width, mm * stack.pixel_height, 1};
  }
  const std::string& text = stack.description;
  if (text.starts_with("ImageJ=")) read_imagej(stack, axes);
  if (text.starts_with('{')) read_shaped(text, picture.samples, axes);
  if (text.starts_with('<') && text.find(" SizeZ=") != std::string::npos)
    read_ome(text, picture.samples, axes);

  const std::size_t slices = checked_count(axes.slices, "slices");
  const std::size_t channels = checked_count(axes.channels, "channels");
  Header& header = picture.header;
  header.volumes = checked_count(axes.volumes, "volumes");
  if (slices * channels * header.volumes != stack.extent.z) {
    throw input_error(fmt::format("its description claims {} pages, and it holds {}",
                                  slices * channels * header.volumes, stack.extent.z),
                      "Copy it again, or save the whole stack as one OME-TIFF or NIfTI file");
  }
  header.channels = channels * picture.used_samples;
  header.geometry = picture_geometry({stack.extent.x, stack.extent.y, slices}, axes.spacing);
  if (axes.has_unknown_unit) header.warnings.push_back(unknown_unit_warning());
  std::size_t step = 1;
  for (const char axis : axes.order) {
    (axis == 'Z' ? picture.slice_step
                 : (axis == 'C' ? picture.channel_step : picture.volume_step)) = step;
    step *= axis == 'Z' ? slices : (axis == 'C' ? channels : header.volumes);
  }
}

}  // namespace voxseg::io
