#include "core/run/comparison.hpp"

#include <algorithm>
#include <mutex>

#include "core/base/error.hpp"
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

/// Gives each label the number of the pair that has it on this side, or else 0.
void renumber(Buffer<std::uint16_t>& labels, const std::vector<LabelPair>& pairs,
              std::set<std::uint16_t> LabelPair::*side) {
  std::vector<std::uint16_t> numbers(kAllCodes);
  for (const LabelPair& pair : pairs) {
    for (const std::uint16_t label : pair.*side) numbers[label] = pair.label();
  }
  for_pieces(labels.size(), kVoxelsPerPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) labels[i] = numbers[labels[i]];
  });
}

/// A pair without voxels has no Dice, so a wrong number would pass unseen.
void check_presence(const std::vector<LabelPair>& pairs, const std::map<int, Overlap>& overlaps,
                    Context& context) {
  std::vector<std::string> absent;
  for (const LabelPair& pair : pairs) {
    if (!overlaps.contains(pair.label())) absent.push_back(pair.text);
  }
  if (absent.empty()) return;
  const std::string lack =
      fmt::format("neither volume has a voxel of {}", fmt::join(absent, " or "));
  if (absent.size() == pairs.size()) {
    throw Error(Fault::input, "--pair", lack,
                "Give the first volume's numbers before each '=', and the second's after it");
  }
  context.warn("{}; only the others of --pair are compared", lack);
}

}  // namespace

Comparison compare_files(const io::Path& first, const io::Path& second,
                         const std::vector<LabelPair>& pairs, Context& context) {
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
  Buffer<std::uint16_t> first_labels = a.load_init(context);
  Buffer<std::uint16_t> second_labels = b.load_init(context);
  if (!pairs.empty()) {
    renumber(first_labels, pairs, &LabelPair::first);
    renumber(second_labels, pairs, &LabelPair::second);
  }
  Comparison found{a.geometry().grid, overlaps_of(first_labels, second_labels)};
  check_presence(pairs, found.overlaps, context);
  return found;
}

}  // namespace voxseg::run
