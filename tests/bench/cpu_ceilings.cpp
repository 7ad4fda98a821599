#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/buffer.hpp"
#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"
#include "tests/bench/ceilings.hpp"
#include "tests/bench/timing.hpp"

namespace voxseg::test {
namespace {

constexpr std::size_t kRounds = 1 << 20;

/// Twelve vectors of kLanes hide the latency, and fit the registers.
template <std::size_t kLanes>
double multiply_add_rate(cpu::InstructionSet set) {
  const std::size_t pieces = 8 * static_cast<std::size_t>(current_threads());
  const auto seconds = time_calls([&] {
    map_pieces(pieces, 1, [&](Range piece) {
      std::array<float, 12 * kLanes> results{};
      cpu::run_with(set, [&] {
        std::array<float, 12 * kLanes> values{};
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i);
        const auto step = static_cast<float>(piece.end);
        for (std::size_t round = 0; round < kRounds; ++round) {
          for (float& value : values) value = std::fma(value, 0.5F, step);
        }
        results = values;
      });
      return results;
    });
  });
  return static_cast<double>(pieces * kRounds * 12 * kLanes) / std::ranges::min(seconds);
}

}  // namespace

Ceilings cpu_ceilings() {
  constexpr std::size_t kBytes = std::size_t{1} << 29;
  Buffer<char> from(kBytes);
  Buffer<char> to(kBytes);
  std::ranges::fill(from, 1);
  const auto seconds = time_calls([&] {
    for_pieces(kBytes, kBytes / 64, [&](Range piece) {
      std::copy_n(&from[piece.begin], piece.size(), &to[piece.begin]);
    });
  });
  const cpu::InstructionSet set = cpu::supported_instruction_sets().back();
  return {2 * kBytes / std::ranges::min(seconds), set == cpu::InstructionSet::avx512
                                                      ? multiply_add_rate<16>(set)
                                                      : multiply_add_rate<8>(set)};
}

}  // namespace voxseg::test
