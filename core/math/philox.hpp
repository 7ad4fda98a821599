// Philox4x32-10 (Salmon et al., SC 2011). A counter-based generator has no state, so a voxel's
// random number does not depend on which thread or launch asks for it.
#pragma once

#include <cstdint>

#include "core/math/portable.hpp"

namespace voxseg {

struct Words4 {
  std::uint32_t a;
  std::uint32_t b;
  std::uint32_t c;
  std::uint32_t d;
};

VOXSEG_HOST_DEVICE std::uint32_t high_product(std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  return __umulhi(a, b);
#else
  return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
#endif
}

VOXSEG_HOST_DEVICE Words4 philox(Words4 counter, std::uint64_t key) {
  constexpr std::uint32_t kFirstFactor = 0xD2511F53;
  constexpr std::uint32_t kSecondFactor = 0xCD9E8D57;
  auto key_low = static_cast<std::uint32_t>(key);
  auto key_high = static_cast<std::uint32_t>(key >> 32);
  VOXSEG_UNROLL
  for (int round = 0; round < 10; ++round) {
    counter = {
        high_product(kSecondFactor, counter.c) ^ counter.b ^ key_low, kSecondFactor * counter.c,
        high_product(kFirstFactor, counter.a) ^ counter.d ^ key_high, kFirstFactor * counter.a};
    key_low += 0x9E3779B9;
    key_high += 0xBB67AE85;
  }
  return counter;
}

}  // namespace voxseg
