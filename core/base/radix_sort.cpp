#include "core/base/radix_sort.hpp"

#include <array>
#include <numeric>

#include "core/math/portable.hpp"

namespace voxseg {

void radix_sort(std::vector<float>& values) {
  constexpr unsigned kDigitBits = 11;
  constexpr std::uint32_t kSign = 1U << 31;
  std::vector<float> sorted(values.size());
  for (unsigned shift = 0; shift < 32; shift += kDigitBits) {
    const auto digit = [shift](float value) {
      // These rise as the floats do.
      const std::uint32_t key = bits_of(value) < kSign ? bits_of(value) + kSign : ~bits_of(value);
      return (key >> shift) % (1U << kDigitBits);
    };
    std::array<std::size_t, 1U << kDigitBits> places{};
    for (const float value : values) ++places[digit(value)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
    for (const float value : values) sorted[places[digit(value)]++] = value;
    values.swap(sorted);
  }
}

}  // namespace voxseg
