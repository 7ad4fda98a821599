#include "core/io/units.hpp"

#include <map>
#include <regex>

#include "core/base/lower_case.hpp"

namespace voxseg::io {

std::optional<double> mm_per_unit(std::string unit) {
  unit = lower_case(unit);
  // The micro sign and the Greek letter; in UTF-8, in Latin-1, and as ImageJ and XML escape them.
  unit = std::regex_replace(unit, std::regex("µ|μ|\xB5|\\\\u00b5|&#181;|&#xb5;"), "u");
  unit = std::regex_replace(unit, std::regex("met(er|re)s?$"), "m");
  const std::map<std::string_view, double> units{
      {"", 1},        {"pixel", 1},     {"pixels", 1},   {"m", 1e3},        {"cm", 10},
      {"centim", 10}, {"mm", 1},        {"millim", 1},   {"um", 1e-3},      {"microm", 1e-3},
      {"nm", 1e-6},   {"micron", 1e-3}, {"nanom", 1e-6}, {"microns", 1e-3}, {"inch", 25.4}};
  const auto found = units.find(unit);
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

std::string unknown_unit_warning() {
  return "its unit of length is not known, and is taken for millimetres";
}

}  // namespace voxseg::io
