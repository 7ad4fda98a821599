// Makes an atlas of any organ, at any scale, from a table of its labels and some label maps.
//
// The maps say nothing of what surrounds the organ, and a scan may show anything there. So the
// background is divided into shells by their distance from the organ, each with an intensity class
// of its own. Layers around an organ then help its registration, as the skull helps a brain's.
#pragma once

#include "core/atlas/making.hpp"

namespace voxseg {

/// One row of the user's table.
struct LabelRow {
  AtlasLabel label;
  /// It is empty for a label that counts as background.
  std::string class_name;
};

class OrganAtlasMaker {
 public:
  /// The rows have distinct numbers, and mirrors that point at each other. Classes are numbered as
  /// they first appear.
  explicit OrganAtlasMaker(std::span<const LabelRow> rows);

  /// Turns a map's numbers into labels, in place. Throws an input error unless the table has them
  /// all, and the map has an organ.
  [[nodiscard]] LabelMap convert(const Grid& grid, Buffer<std::uint16_t> numbers) const;

  /// The names of the labels that none of the maps has.
  [[nodiscard]] std::vector<std::string> absent_labels(std::span<const LabelMap> maps) const;

  /// The maps get the atlas's unit, and their shells. `names` are theirs, for errors.
  [[nodiscard]] Atlas make(std::span<LabelMap> maps, std::span<const std::string> names,
                           const OnRound& on_round) const;

 private:
  LabelTable table_;
};

}  // namespace voxseg
