// FreeSurfer's format, which Debian's ITK lacks.
#include <endian.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "core/io/claims.hpp"
#include "core/io/formats.hpp"

namespace voxseg::io {

bool is_mgh(std::string_view head) {
  // The version is 1, and the two bytes above it are the intent: a small number, or -1 for unknown.
  return head.size() >= 4 && head[0] == 0 && head[3] == 1 &&
         (head[1] == 0 || head.substr(1, 2) == "\xFF\xFF");
}

Layout parse_mgh(const Path& path) {
  Layout layout{.header = {"MGH", {}},
                .files = {{path}},
                .encoding = Encoding::raw_or_gzip,
                .skip = 284,
                .big_endian = true,
                .has_trailer = true};
  const std::string head = open_contents(path)->read_text(layout.skip);
  if (std::ssize(head) < layout.skip) throw damaged("it is cut short inside its MGH header");
  const auto whole = [&](std::size_t at) {
    std::uint32_t word = 0;
    std::memcpy(&word, &head[at], sizeof(word));
    return be32toh(word);
  };
  const auto vector = [&](std::size_t at) {
    const auto real = [&](std::size_t i) { return std::bit_cast<float>(whole(at + 4 * i)); };
    return Vector3{real(0), real(1), real(2)};
  };
  using enum VoxelType;
  const std::map<std::uint32_t, VoxelType> types{
      {0, uint8}, {1, int32}, {3, float32}, {4, int16}, {10, uint16}};
  if (!types.contains(whole(20))) throw damaged("its MGH header has an unknown voxel type");
  Header& header = layout.header;
  header.type = types.at(whole(20));
  header.volumes = checked_count(whole(16), "volumes");

  // Without its flag, FreeSurfer takes a volume for coronal.
  Grid grid{checked_extent(whole(4), whole(8), whole(12)), {{{-1, 0, 0}, {0, 0, -1}, {0, 1, 0}}}};
  constexpr char kShapeIntent = 2;
  if (head[2] == kShapeIntent && grid.extent.voxels() == grid.extent.x) {
    throw input_error("it is an overlay, whose values lie on a surface and not on a grid",
                      "Segment the scan that it was made from");
  }
  Grid stated = grid;
  Vector3 middle{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    stated.steps[axis] = vector(30)[axis] * vector(42 + 12 * axis);
    middle[axis] = 0.5 * static_cast<double>(grid.extent.axes()[axis]);
  }
  // A flag of -1 says that the orientation is not known. The spacing and a guess may still follow.
  const auto flag = static_cast<std::int16_t>(whole(28) >> 16);
  const bool has_place = flag > 0 || (flag < 0 && std::isnormal(stated.voxel_volume_mm3()));
  if (has_place) grid = stated;
  grid.origin = (has_place ? vector(78) : Vector3{}) - grid.position(middle);
  header.geometry = {.grid = checked_grid(grid),
                     .is_placed = has_place,
                     .knows_sides = flag > 0,
                     .lacks_spacing = {!has_place, !has_place, !has_place}};
  return layout;
}

}  // namespace voxseg::io
