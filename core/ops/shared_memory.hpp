// Memory that an operation's threads change together. No access orders any other.
#pragma once

#include <cstdint>

#include "core/math/portable.hpp"

namespace voxseg {

VOXSEG_HOST_DEVICE std::uint32_t load_shared(const std::uint32_t* place) {
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile std::uint32_t*>(place);
#else
  return __atomic_load_n(place, __ATOMIC_RELAXED);
#endif
}

// NOLINTBEGIN(readability-non-const-parameter): the builtins write.

template <class Unsigned>
VOXSEG_HOST_DEVICE void store_shared(Unsigned* place, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  *static_cast<volatile Unsigned*>(place) = static_cast<Unsigned>(value);
#else
  __atomic_store_n(place, static_cast<Unsigned>(value), __ATOMIC_RELAXED);
#endif
}

/// Only if it still holds `expected`.
VOXSEG_HOST_DEVICE bool replace_shared(std::uint32_t* place, std::uint32_t expected,
                                       std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(place, expected, value) == expected;
#else
  return __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED);
#endif
}

VOXSEG_HOST_DEVICE void add_shared(std::int64_t* place, std::int64_t amount) {
  if (amount == 0) return;
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(place), static_cast<unsigned long long>(amount));
#else
  __atomic_fetch_add(place, amount, __ATOMIC_RELAXED);
#endif
}

// NOLINTEND(readability-non-const-parameter)

/// To at least `value`.
VOXSEG_HOST_DEVICE void raise_shared(std::uint32_t* place, std::uint32_t value) {
  for (std::uint32_t seen = load_shared(place); seen < value; seen = load_shared(place)) {
#ifdef __CUDA_ARCH__
    atomicMax(place, value);
#else
    replace_shared(place, seen, value);
#endif
  }
}

}  // namespace voxseg
