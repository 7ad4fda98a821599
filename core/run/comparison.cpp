#include "core/run/comparison.hpp"

#include <mutex>

#include "core/base/parallel.hpp"
#include "core/run/subject.hpp"

namespace voxseg::run {
namespace {

std::map<int, Overlap> overlaps_of(const Buffer<std::uint16_t>& a, const Buffer<std::uint16_t>& b) {
  std::map<int, Overlap> overlaps;
  std::mutex mutex;
  for_pieces(a.size(), 16 * kVoxelsPerPiece, [&](Range piece) {
    std::vector<Overlap> part(1 << 16);
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      ++part[a[i]].first;
      ++part[b[i]].second;
      part[a[i]].both += a[i] == b[i] ? 1 : 0;
    }
    const std::lock_guard lock(mutex);
    for (std::size_t label = 0; label < part.size(); ++label) {
      const auto [first, second, both] = part[label];
      if (first + second == 0) continue;
      Overlap& sum = overlaps[static_cast<int>(label)];
      sum = {sum.first + first, sum.second + second, sum.both + both};
    }
  });
  return overlaps;
}

}  // namespace

Comparison compare_files(const io::Path& first, const io::Path& second, Context& context) {
  const auto labels_on_grid = [&](const io::Path& path) {
    SubjectRequest request;
    request.inputs.push_back(first);
    request.init = path;
    request.pads_crops = false;
    request.grid_role = "first label volume";
    request.selection.palette = io::Palette::indices;
    request.selection.is_inspection = true;
    return Subject(request);
  };
  const Subject a = labels_on_grid(first);
  const Subject b = labels_on_grid(second);
  return {a.geometry().grid, overlaps_of(a.load_init(context), b.load_init(context))};
}

}  // namespace voxseg::run
