// Philox4x32-10 (Salmon et al., SC 2011). A counter-based generator has no state, so a voxel's
// random number does not depend on which thread or launch asks for it.
#pragma once

#include <cstdint>

#include "core/math/portable.hpp"

namespace voxseg {

constexpr unsigned kPhiloxRounds = 10;
constexpr std::uint32_t kPhiloxFactorA = 0xD2511F53;
constexpr std::uint32_t kPhiloxFactorC = 0xCD9E8D57;
constexpr std::uint32_t kPhiloxLowStep = 0x9E3779B9;
constexpr std::uint32_t kPhiloxHighStep = 0xBB67AE85;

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

struct RoundKey {
  std::uint32_t low;
  std::uint32_t high;
};

VOXSEG_HOST_DEVICE RoundKey round_key(std::uint64_t key, unsigned round) {
  return {static_cast<std::uint32_t>(key) + round * kPhiloxLowStep,
          static_cast<std::uint32_t>(key >> 32) + round * kPhiloxHighStep};
}

VOXSEG_HOST_DEVICE Words4 philox_round(Words4 counter, RoundKey key) {
  return {high_product(kPhiloxFactorC, counter.c) ^ counter.b ^ key.low, kPhiloxFactorC * counter.c,
          high_product(kPhiloxFactorA, counter.a) ^ counter.d ^ key.high,
          kPhiloxFactorA * counter.a};
}

VOXSEG_HOST_DEVICE Words4 philox(Words4 counter, std::uint64_t key) {
  VOXSEG_UNROLL
  for (unsigned round = 0; round < kPhiloxRounds; ++round)
    counter = philox_round(counter, round_key(key, round));
  return counter;
}

}  // namespace voxseg
