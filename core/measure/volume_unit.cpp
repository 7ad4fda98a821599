#include "core/measure/volume_unit.hpp"

#include <array>
#include <tuple>
#include <utility>

namespace voxseg {

VolumeUnit::VolumeUnit(double ml) {
  // Each is a thousandth of the last.
  constexpr auto kUnits = std::to_array<std::pair<const char*, const char*>>(
      {{"ml", "ml"}, {"mm³", "mm3"}, {"nl", "nl"}, {"pl", "pl"}, {"µm³", "um3"}});
  std::size_t unit = 0;
  for (; ml > 0 && ml * per_ml < 0.1 && unit + 1 < kUnits.size(); ++unit) per_ml *= 1000;
  std::tie(symbol, word) = kUnits[unit];
}

}  // namespace voxseg
