#pragma once

#include <cstddef>
#include <cstdint>

namespace voxseg {

/// Class k, counted from 0, has label k + 1.
using Label = std::uint8_t;

/// Masked out, or no data. No pass uses such a voxel's sample or changes its label.
constexpr Label kOutside = 0;

constexpr int kMaxClasses = 255;

/// The values that a 16-bit sample can have.
constexpr std::size_t kAllCodes = std::size_t{1} << 16;

/// Mean field's probability that a voxel has a label, in parts of kCertain.
using Belief = std::uint8_t;
constexpr Belief kCertain = 255;

/// For a class that has no volume among those of a map that are being made.
constexpr std::uint8_t kNoPlace = 255;

}  // namespace voxseg
