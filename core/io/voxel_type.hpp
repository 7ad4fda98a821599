#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace voxseg::io {

enum class VoxelType { uint8, int8, uint16, int16, uint32, int32, uint64, int64, float32, float64 };

/// Calls `visit` with a zero of the C++ type.
template <class Visit>
decltype(auto) with_type(VoxelType type, const Visit& visit) {
  // clang-format off
  switch (type) {
    case VoxelType::uint8: return visit(std::uint8_t{});
    case VoxelType::int8: return visit(std::int8_t{});
    case VoxelType::uint16: return visit(std::uint16_t{});
    case VoxelType::int16: return visit(std::int16_t{});
    case VoxelType::uint32: return visit(std::uint32_t{});
    case VoxelType::int32: return visit(std::int32_t{});
    case VoxelType::uint64: return visit(std::uint64_t{});
    case VoxelType::int64: return visit(std::int64_t{});
    case VoxelType::float32: return visit(float{});
    default: return visit(double{});
  }
  // clang-format on
}

inline std::size_t size_of(VoxelType type) {
  return with_type(type, [](auto zero) { return sizeof(zero); });
}

inline bool is_integer(VoxelType type) {
  return type != VoxelType::float32 && type != VoxelType::float64;
}

inline std::string name_of(VoxelType type) {
  const bool has_sign = with_type(type, [](auto zero) { return std::is_signed_v<decltype(zero)>; });
  return (is_integer(type) ? (has_sign ? "int" : "uint") : "float") +
         std::to_string(8 * size_of(type));
}

/// `bytes` is 1, 2, 4 or 8.
inline VoxelType integer_type(std::size_t bytes, bool has_sign) {
  if (bytes == 1) return has_sign ? VoxelType::int8 : VoxelType::uint8;
  if (bytes == 2) return has_sign ? VoxelType::int16 : VoxelType::uint16;
  if (bytes == 4) return has_sign ? VoxelType::int32 : VoxelType::uint32;
  return has_sign ? VoxelType::int64 : VoxelType::uint64;
}

}  // namespace voxseg::io
