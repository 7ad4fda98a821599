#include "core/run/map_files.hpp"

#include "core/io/standard_order.hpp"
#include "core/run/uneven_volumes.hpp"

namespace voxseg::run {

void MapFiles::take(MapPart part) {
  const io::Geometry& stored = subject_.geometry();
  io::reorder(part.volumes, subject_.to_stored());
  if (part.map == Map::fractions && !stored.uneven_slices.empty()) {
    const std::size_t voxels = stored.grid.extent.voxels();
    fraction_ml_.resize(part.first);
    for (std::size_t at = 0; at < part.volumes.size(); at += voxels)
      fraction_ml_.push_back(
          uneven_volume(part.volumes.span().subspan(at, voxels), stored.grid, stored));
  }
  const io::VolumeData data =
      io::float_data(part.volumes.span(), part.all,
                     part.map == Map::corrected ? io::Content::scan : io::Content::result);
  if (part.first > 0) return writer_.value().add(data.bytes);
  writer_.emplace(outputs_, paths_.at(part.map), stored, data);
}

}  // namespace voxseg::run
