// Arithmetic that gives the same bits on every CPU and GPU. It uses only operations that IEEE 754
// defines exactly, and the build forbids the compilers to fuse or reorder them.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define VOXSEG_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define VOXSEG_HOST_DEVICE [[gnu::always_inline]] inline
#endif

#if defined(__CUDA_ARCH__) || defined(__clang__)
#define VOXSEG_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define VOXSEG_UNROLL
#else
#define VOXSEG_UNROLL _Pragma("GCC unroll 32")
#endif

namespace voxseg {

/// Bits per nat. Costs are kept in bits, where exp and log are cheapest.
constexpr double kLog2E = 1.4426950408889634;

/// The bits of a float that is not a number.
constexpr std::uint32_t kQuietNan = 0x7FC00000;

VOXSEG_HOST_DEVICE std::uint32_t bits_of(float value) {
#ifdef __CUDA_ARCH__
  return __float_as_uint(value);
#else
  return __builtin_bit_cast(std::uint32_t, value);
#endif
}

VOXSEG_HOST_DEVICE std::uint64_t bits_of(double value) {
#ifdef __CUDA_ARCH__
  return static_cast<std::uint64_t>(__double_as_longlong(value));
#else
  return __builtin_bit_cast(std::uint64_t, value);
#endif
}

VOXSEG_HOST_DEVICE float float_of(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __uint_as_float(bits);
#else
  return __builtin_bit_cast(float, bits);
#endif
}

/// Gives `floor` for NaN.
VOXSEG_HOST_DEVICE float at_least(float value, float floor) {
#ifdef __CUDA_ARCH__
  return fmaxf(value, floor);
#else
  return value > floor ? value : floor;
#endif
}

/// Gives `ceiling` for NaN.
VOXSEG_HOST_DEVICE float at_most(float value, float ceiling) {
#ifdef __CUDA_ARCH__
  return fminf(value, ceiling);
#else
  return value < ceiling ? value : ceiling;
#endif
}

/// The nearest value in [-limit, limit]. Not for NaN.
VOXSEG_HOST_DEVICE float bounded(float value, float limit) {
#if __CUDA_ARCH__ >= 860
  asm("min.xorsign.abs.f32 %0, %0, %1;" : "+f"(value) : "f"(limit));
  return value;
#else
  return at_most(at_least(value, -limit), limit);
#endif
}

/// 1.5 * 2^23. Adding it to a float below 2^22 leaves the nearest integer in the low bits, at a
/// fraction of the cost of a conversion.
constexpr float kRoundingShift = 12582912.0F;

/// a * b to the nearest integer, in two's complement. Needs |a * b| < 2^22.
VOXSEG_HOST_DEVICE std::uint32_t rounded_product(float a, float b) {
  return bits_of(fmaf(a, b, kRoundingShift)) - bits_of(kRoundingShift);
}

/// The same where `unit` is a power of 2. A sum reads fewer of a GPU's registers than a product.
VOXSEG_HOST_DEVICE std::uint32_t rounded_units(float value, float unit) {
  return bits_of(value + kRoundingShift / unit) - bits_of(kRoundingShift / unit);
}

/// 1 / x for a normal x > 0, to 2e-7, by Newton's method. A GPU's exact division takes a branch.
VOXSEG_HOST_DEVICE float portable_reciprocal(float x) {
  const float guess = float_of(0x7EF311C7 - bits_of(x));
  const float error = fmaf(-x, guess, 1.0F);
  const float better = fmaf(guess, fmaf(error, error, error), guess);
  return fmaf(better, fmaf(-x, better, 1.0F), better);
}

/// 2^(whole + unit * fraction), where `unit` is a power of 2, `shifted` is (kRoundingShift + whole)
/// / unit, and |unit * fraction| <= 1/2. The unit changes no bit.
VOXSEG_HOST_DEVICE float exp2_of_parts(float shifted, float fraction, float unit = 1) {
  const float square = unit * unit;
  float power = fmaf(0.00958285322F * square * square, fraction, 0.0559064262F * square * unit);
  power = fmaf(power, fraction, 0.240240986F * square);
  power = fmaf(power, fraction, 0.693124193F * unit);
  power = fmaf(power, fraction, 1.0F);
  return float_of(bits_of(power) + (bits_of(shifted) << 23));
}

/// 2^x for x < 100, to a relative error of 3e-6. Exact at 0; never below 2^floor.
VOXSEG_HOST_DEVICE float portable_exp2(float x, float floor = -40) {
  x = at_least(x, floor);
  const float shifted = x + kRoundingShift;
  return exp2_of_parts(shifted, x - (shifted - kRoundingShift));
}

/// log2(x) for a normal x > 0, to an absolute error of 3e-6 before rounding. Exact at powers of 2.
VOXSEG_HOST_DEVICE float portable_log2(float x) {
  constexpr std::uint32_t kRootOfHalf = 0x3F3504F3;
  const std::int32_t exponent = static_cast<std::int32_t>(bits_of(x) - kRootOfHalf) >> 23;
  const float rest = float_of(bits_of(x) - (static_cast<std::uint32_t>(exponent) << 23)) - 1.0F;
  float series = fmaf(-0.20659182F, rest, 0.322154924F);
  series = fmaf(series, rest, -0.367489996F);
  series = fmaf(series, rest, 0.479348008F);
  series = fmaf(series, rest, -0.721131857F);
  series = fmaf(series, rest, 1.44271348F);
  return fmaf(series, rest, static_cast<float>(exponent));
}

/// For a normal x > 0, and a result between 2^-40 and 2^100.
VOXSEG_HOST_DEVICE float portable_power(float x, float exponent) {
  return portable_exp2(exponent * portable_log2(x));
}

/// log2(x) + offset for a normal x > 0, to 4e-5, in two thirds of the operations. A float's bits,
/// read as an integer, are its logarithm but for a bulge between the powers of 2.
VOXSEG_HOST_DEVICE float rough_log2(float x, float offset = 0) {
#ifdef __CUDA_ARCH__
  float mantissa = 0;  // The compiler would take two instructions.
  asm("lop3.b32 %0, %1, 0x007FFFFF, 0x3F800000, 0xEA;" : "=f"(mantissa) : "r"(bits_of(x)));
#else
  const float mantissa = float_of((bits_of(x) & 0x007FFFFF) | 0x3F800000);
#endif
  float bulge = fmaf(0.0448736078F, mantissa, -0.416563662F);
  bulge = fmaf(bulge, mantissa, 1.63114867F);
  bulge = fmaf(bulge, mantissa, -3.55079276F);
  bulge = fmaf(bulge, mantissa, 4.09171067F);
  bulge = fmaf(bulge, mantissa, -1.80036399F - 127 + offset);
  return fmaf(static_cast<float>(static_cast<std::int32_t>(bits_of(x))), 0x1p-23F, bulge);
}

}  // namespace voxseg
