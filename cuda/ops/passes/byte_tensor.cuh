// The tensor cores' product of matrices of bytes, which compute capability 7.5 brought. A word
// holds four bytes that follow one another along the side that is summed over. With r = lane / 4
// and c = lane % 4, a lane holds these (row, column):
//
//   left   16 x 32 bytes   (r, 4c)  (r + 8, 4c)  (r, 4c + 16)  (r + 8, 4c + 16)
//   right  32 x 8 bytes    (4c, r)  (4c + 16, r)
//   sums   16 x 8 words    (r, 2c)  (r, 2c + 1)  (r + 8, 2c)   (r + 8, 2c + 1)
#pragma once

#include <cstdint>

namespace voxseg::cuda {

/// Every lane must call it.
__device__ inline void add_byte_product([[maybe_unused]] std::uint32_t (&sums)[4],
                                        [[maybe_unused]] uint4 left, [[maybe_unused]] uint2 right) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right.x), "r"(right.y));
#elif __CUDA_ARCH__ >= 750
  // Turing multiplies a quarter of the left matrix at a time.
  const auto add_quarter = [&](unsigned first, std::uint32_t a, std::uint32_t b) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(sums[first]), "+r"(sums[first + 1])
        : "r"(a), "r"(b));
  };
  add_quarter(0, left.x, right.x);
  add_quarter(2, left.y, right.x);
  add_quarter(0, left.z, right.y);
  add_quarter(2, left.w, right.y);
#else
  __trap();
#endif
}

/// Every lane must call it, with where in shared memory (lane % 16, lane / 16 * 16) lies.
__device__ inline uint4 load_left_bytes([[maybe_unused]] const void* address) {
  uint4 left{};
#if __CUDA_ARCH__ >= 750
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(left.x), "=r"(left.y), "=r"(left.z), "=r"(left.w)
               : "r"(static_cast<std::uint32_t>(__cvta_generic_to_shared(address)))
               : "memory");
#endif
  return left;
}

}  // namespace voxseg::cuda
