// Sorts DICOM images into series, and a series into volumes.
#pragma once

#include <string>
#include <vector>

#include "core/io/dicom/file.hpp"
#include "core/io/input.hpp"

namespace voxseg::io::dicom {

struct Slice {
  const File* file;
  std::size_t index;

  [[nodiscard]] const Frame& frame() const { return file->frames[index]; }
};

/// The file's name, and the frame's number if it has several.
std::string name_of(const Slice& slice);

/// The images of one series that have the same size, spacing and orientation.
struct Stack {
  std::string id;
  /// Rising along the normal.
  std::vector<Slice> slices;
  /// A localiser or the like, which is passed over if there is anything else.
  bool is_incidental = false;

  [[nodiscard]] const File& first_file() const { return *slices.front().file; }
};

bool belongs_in(const Stack& stack, const Slice& slice);

/// Copies of a file count once. The stacks point into `files`.
std::vector<Stack> sort_into_stacks(const std::vector<File>& files);

SeriesSummary summarise(const Stack& stack);

/// The unit vector at right angles to a frame with these steps.
Vector3 normal_of(const std::array<Vector3, 2>& steps);

/// Echoes, time points and the like: each has a position at most once.
std::vector<std::vector<Slice>> split_into_volumes(const Stack& stack);

/// Such as "20 slices, echo time 80 ms".
std::string describe_volume(const std::vector<Slice>& slices);

}  // namespace voxseg::io::dicom
