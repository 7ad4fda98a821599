#include "app/report.hpp"

#include <fmt/core.h>

#include "app/json.hpp"
#include "core/algo/anneal.hpp"

namespace voxseg::app {
namespace {

constexpr int kReportFormat = 1;

Json json_of(const SegmentOptions& options) {
  const MrfOptions& mrf = options.mrf;
  return {{"classes", options.classes},
          {"neighbors", mrf.neighbors},
          {"beta", mrf.beta.value_or(default_beta(mrf.neighbors))},
          {"t0", mrf.t0},
          {"cooling", mrf.cooling},
          {"sweeps", mrf.max_sweeps},
          {"seed", mrf.seed}};
}

}  // namespace

std::string class_table(const std::vector<ClassSummary>& classes) {
  constexpr const char* kRow = "{:>5} {:>12} {:>12} {:>13} {:>12}\n";
  std::string table = fmt::format(kRow, "label", "voxels", "volume_ml", "mean", "sd");
  for (std::size_t k = 0; k < classes.size(); ++k) {
    const ClassSummary& row = classes[k];
    const auto statistic = [&](double value, int digits) {
      return row.voxels == 0 ? "-" : fmt::format("{:.{}g}", value, digits);
    };
    table += fmt::format(kRow, k + 1, row.voxels, fmt::format("{:.6g}", row.volume_ml),
                         statistic(row.mean, 7), statistic(row.sd, 5));
  }
  return table;
}

std::string report_of(const Segmentation& result, const io::LoadedImage& input,
                      const SegmentOptions& options) {
  Json classes = Json::array();
  std::uint64_t labelled = 0;
  for (const ClassSummary& row : result.classes) {
    labelled += row.voxels;
    classes.push_back({{"label", classes.size() + 1},
                       {"voxels", row.voxels},
                       {"volume_ml", row.volume_ml},
                       {"mean", Json::array({row.mean})},
                       {"sd", Json::array({row.sd})}});
  }
  Json stages = Json::array();
  for (const StageRecord& stage : result.stages) {
    stages.push_back({{"name", stage.name},
                      {"iterations", stage.iterations},
                      {"stopped", stage.stopped},
                      {"seconds", stage.seconds}});
  }
  const Grid& grid = input.image.grid;
  return to_text({{"format", kReportFormat},
                  {"version", VOXSEG_VERSION},
                  {"device", result.device},
                  {"labels_digest", result.labels_digest},
                  {"launches", result.launches.launches},
                  {"longest_launch_ms", result.launches.longest_ms},
                  {"classes", classes},
                  {"stages", stages},
                  {"no_data_voxels", input.no_data_voxels},
                  {"masked_voxels", grid.extent.voxels() - labelled - input.no_data_voxels},
                  {"outlier_voxels", result.outlier_voxels},
                  {"grid", app::json_of(grid)},
                  {"options", json_of(options)}});
}

}  // namespace voxseg::app
