// The tensor cores' product of TF32 matrices, which compute capability 8.0 brought.
#pragma once

namespace voxseg::cuda {

/// Adds `left` (16 x 8) times `right` (8 x 8) to `sums` (16 x 8). Every lane must call it. With
/// r = lane / 4 and c = lane % 4, a lane holds these (row, column):
///
///   left   (r, c)   (r + 8, c)    (r, c + 4)    (r + 8, c + 4)
///   right  (c, r)   (c + 4, r)
///   sums   (r, 2c)  (r, 2c + 1)   (r + 8, 2c)   (r + 8, 2c + 1)
///
/// Only the first 10 bits of a factor's mantissa are read.
__device__ inline void add_product([[maybe_unused]] float4& sums, [[maybe_unused]] float4 left,
                                   [[maybe_unused]] float2 right) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
      : "r"(__float_as_uint(left.x)), "r"(__float_as_uint(left.y)), "r"(__float_as_uint(left.z)),
        "r"(__float_as_uint(left.w)), "r"(__float_as_uint(right.x)), "r"(__float_as_uint(right.y)));
#else
  __trap();
#endif
}

}  // namespace voxseg::cuda
