// Small pieces that several kernels share.
#pragma once

#include "core/math/portable.hpp"
#include "cuda/runtime/kernel.hpp"

namespace voxseg::cuda {

constexpr unsigned kAllLanes = 0xFFFFFFFF;
constexpr std::uint32_t kEachByte = 0x01010101;

/// Calls `visit(i)` for each i, as a constant, so that the arrays that it indexes stay in
/// registers.
template <unsigned kCount, class Visit>
__device__ void unrolled(const Visit& visit) {
#pragma unroll
  for (unsigned i = 0; i < kCount; ++i) visit(i);
}

/// Every lane must call it, and gets the sum.
__device__ inline std::uint32_t warp_sum(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kAllLanes, value);
#else
  for (unsigned offset = kWarpLanes / 2; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, offset);
  }
  return value;
#endif
}

/// Every lane must call it, and gets the sum of its own value and those of the lanes before it.
__device__ inline std::uint32_t warp_prefix_sum(std::uint32_t value) {
  for (unsigned offset = 1; offset < kWarpLanes; offset *= 2) {
    const std::uint32_t before = __shfl_up_sync(kAllLanes, value, offset);
    if (threadIdx.x % kWarpLanes >= offset) value += before;
  }
  return value;
}

/// A sum in two's complement, for a counter.
__device__ inline Counter widen(std::uint32_t sum) {
  return static_cast<Counter>(static_cast<std::int64_t>(static_cast<std::int32_t>(sum)));
}

/// Every lane must call it, with its part.
__device__ inline void add_for_warp(Counter& counter, Counter part) {
  for (unsigned offset = kWarpLanes / 2; offset > 0; offset /= 2) {
    part += __shfl_xor_sync(kAllLanes, part, offset);
  }
  if (threadIdx.x % kWarpLanes == 0 && part != 0) atomicAdd(&counter, part);
}

__device__ inline std::uint32_t byte_of(std::uint32_t word, unsigned index) {
  return __byte_perm(word, 0, 0x4440 + index);
}

__device__ inline std::uint32_t word_of(const uint4& cell, unsigned word) {
  return word == 0 ? cell.x : word == 1 ? cell.y : word == 2 ? cell.z : cell.w;
}

/// Word i of the result has byte i of each.
__device__ inline uint4 transposed_bytes(const std::uint32_t (&words)[4]) {
  const std::uint32_t low[2] = {__byte_perm(words[0], words[1], 0x5140),
                                __byte_perm(words[2], words[3], 0x5140)};
  const std::uint32_t high[2] = {__byte_perm(words[0], words[1], 0x7362),
                                 __byte_perm(words[2], words[3], 0x7362)};
  return {__byte_perm(low[0], low[1], 0x5410), __byte_perm(low[0], low[1], 0x7632),
          __byte_perm(high[0], high[1], 0x5410), __byte_perm(high[0], high[1], 0x7632)};
}

/// Four consecutive samples, from an address that is a multiple of their size. Samples are read
/// once a pass, so they are loaded as a stream, which leaves the cache to the labels.
__device__ inline void load_quad(const float* samples, float* values) {
  const float4 quad = __ldcs(reinterpret_cast<const float4*>(samples));
  values[0] = quad.x;
  values[1] = quad.y;
  values[2] = quad.z;
  values[3] = quad.w;
}

/// Half of a word. The conversion runs on a unit that has little else to do.
__device__ inline float code_of(std::uint32_t word, unsigned index) {
  float codes[2];
  asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2;"
      "  cvt.rn.f32.u16 %0, low; cvt.rn.f32.u16 %1, high; }"
      : "=f"(codes[0]), "=f"(codes[1])
      : "r"(word));
  return codes[index];
}

__device__ inline void load_quad(const std::uint16_t* samples, float* values) {
  const uint2 quad = __ldcs(reinterpret_cast<const uint2*>(samples));
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) values[i] = code_of(i < 2 ? quad.x : quad.y, i % 2);
}

/// Asks for the cache line, which is needed soon.
__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

/// The first class with the least score.
struct Cheapest {
  float score = INFINITY;
  std::uint32_t label = 1;

  __device__ void offer(unsigned k, float offered) {
    if (offered < score) *this = {offered, k + 1};
  }
};

}  // namespace voxseg::cuda
