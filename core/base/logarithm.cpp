#include "core/base/logarithm.hpp"

#include "core/base/instruction_set.hpp"
#include "core/math/log2_of.hpp"

namespace voxseg {

double add_log2_of_each(double sum, std::span<const double> values) {
  // In the baseline, each fused product is a call to the C library.
  cpu::run_with_fastest([&] {
    for (const double value : values) sum += log2_of(value);
  });
  return sum;
}

}  // namespace voxseg
