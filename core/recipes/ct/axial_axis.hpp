// Which axis of a CT without a header runs from the feet to the head. The rules of anatomy work in
// axial slices, and SimpleITK and stacks of DICOM slices put that axis first, not last.
#pragma once

#include <functional>
#include <string>

#include "core/base/grid.hpp"

namespace voxseg {

struct AxialAxis {
  std::size_t axis = 2;
  /// Empty unless the evidence is weak or in conflict.
  std::string warning = {};
};

using HounsfieldAt = std::function<double(const std::array<std::size_t, 3>& indices)>;

/// It is the last, unless the shape, the spacing or the body's outline show another. Throws an
/// input error if the spacing is plainly in another order than the axes.
AxialAxis find_axial_axis(const Extent& extent, const Vector3& spacing,
                          const HounsfieldAt& value_at);

}  // namespace voxseg
