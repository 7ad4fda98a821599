#include <algorithm>
#include <iostream>
#include <mutex>

#include "app/commands.hpp"
#include "app/json.hpp"
#include "core/base/parallel.hpp"

namespace voxseg::app {
namespace {

struct Overlap {
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  std::uint64_t both = 0;

  [[nodiscard]] double dice() const {
    return 2 * static_cast<double>(both) / static_cast<double>(first + second);
  }
};

/// For each label that either has, 0 too.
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

std::string comparison_table(const Json& report, const std::optional<double>& min_dice) {
  constexpr const char* kRow = "{:>5} {:>9} {:>12} {:>12} {:>12} {:>12} {:>12}\n";
  std::string text = fmt::format(kRow, "label", "dice", "voxels_a", "voxels_b", "volume_ml_a",
                                 "volume_ml_b", "differing");
  for (const Json& row : report["labels"]) {
    const auto count = [&](const char* key) { return row[key].get<std::uint64_t>(); };
    const auto volume = [&](const char* key) {
      return fmt::format("{:.6g}", row[key].get<double>());
    };
    // Rounding down keeps a near miss from reading as a pass.
    const double dice = std::floor(1e6 * row["dice"].get<double>() + 1e-7) / 1e6;
    text += fmt::format(kRow, count("label"), fmt::format("{:.6f}", dice), count("voxels_a"),
                        count("voxels_b"), volume("volume_ml_a"), volume("volume_ml_b"),
                        count("differing_voxels"));
  }
  if (report["identical"]) return text + "identical\n";
  text += fmt::format("{} of {} voxels differ", report["differing_voxels"].dump(),
                      report["voxels"].dump());
  if (!min_dice) return text + "\n";
  return text + fmt::format("; {} label reaches Dice {}\n",
                            report["passed"] ? "every" : "not every", *min_dice);
}

}  // namespace

void run(const CompareCommand& command, Context& context) {
  // Both are read as labels on the first one's grid.
  const auto labels_on_grid = [&](const io::Path& path) {
    SubjectRequest request;
    request.inputs.push_back(command.first);
    request.init = path;
    request.grid_role = "first label volume";
    request.selection.palette = io::Palette::indices;
    request.selection.is_inspection = true;
    return Subject(request);
  };
  const Subject first = labels_on_grid(command.first);
  const Subject second = labels_on_grid(command.second);
  const Grid& grid = first.geometry().grid;
  const double voxel_ml = grid.voxel_volume_mm3() / 1000;

  std::uint64_t differing = grid.extent.voxels();
  double least_dice = 1;
  Json labels = Json::array();
  for (const auto& [label, own] :
       overlaps_of(first.load_init(context), second.load_init(context))) {
    differing -= own.both;
    if (label == kOutside) continue;
    least_dice = std::min(least_dice, own.dice());
    labels.push_back({{"label", label},
                      {"dice", own.dice()},
                      {"voxels_a", own.first},
                      {"voxels_b", own.second},
                      {"volume_ml_a", static_cast<double>(own.first) * voxel_ml},
                      {"volume_ml_b", static_cast<double>(own.second) * voxel_ml},
                      {"differing_voxels", own.first + own.second - 2 * own.both}});
  }
  const bool passed = differing == 0 || (command.min_dice && least_dice >= *command.min_dice);
  const Json report{{"format", 1},
                    {"passed", passed},
                    {"identical", differing == 0},
                    {"voxels", grid.extent.voxels()},
                    {"differing_voxels", differing},
                    {"least_dice", least_dice},
                    {"labels", labels}};
  std::cout << (command.json ? to_text(report) : comparison_table(report, command.min_dice));
  context.has_findings = !passed;
}

}  // namespace voxseg::app
