#include "core/run/report.hpp"

namespace voxseg::run {
namespace {

constexpr int kReportFormat = 1;

Json json_of(const std::vector<SweepRecord>& sweeps) {
  Json all = Json::array();
  for (const SweepRecord& sweep : sweeps) {
    all.push_back(
        {{"temperature", sweep.temperature}, {"energy", sweep.energy}, {"changed", sweep.changed}});
  }
  return all;
}

}  // namespace

Json noise_json(const Survey& survey) {
  Json all = Json::array();
  for (std::size_t i = 0; i < survey.channels.size(); ++i) {
    const std::optional<Noise>& noise = survey.channels[i].noise;
    all.push_back(noise ? Json(noise->fine * survey.calibrations[i].scale) : Json());
  }
  return all;
}

std::string report_of(const Segmentation& result, const io::LoadedImage& input, const Json& more) {
  Json classes = Json::array();
  std::uint64_t labelled = 0;
  for (const ClassSummary& row : result.classes) {
    labelled += row.voxels;
    classes.push_back({{"label", row.label},
                       {"voxels", row.voxels},
                       {"volume_ml", row.volume_ml},
                       {"mean", row.mean},
                       {"sd", row.sd}});
    if (!row.name.empty()) classes.back()["name"] = row.name;
  }
  Json stages = Json::array();
  for (const StageRecord& stage : result.stages.records()) {
    stages.push_back({{"name", stage.name},
                      {"iterations", stage.iterations},
                      {"stopped", stage.stopped},
                      {"seconds", stage.seconds}});
  }
  const Grid& grid = input.image.grid;
  Json report{{"format", kReportFormat},
              {"version", VOXSEG_VERSION},
              {"device", result.device},
              {"labels_digest", result.labels_digest},
              {"launches", result.usage.launches},
              {"longest_launch_ms", result.usage.longest_ms},
              {"classes", classes},
              {"stages", stages},
              {"sweeps", json_of(result.sweeps)},
              {"gpu_ms", result.usage.total_ms},
              {"slabs", result.usage.slabs},
              {"bytes_to_device", result.usage.bytes_to_device},
              {"bytes_from_device", result.usage.bytes_from_device},
              {"channels", input.image.channels()},
              {"no_data_voxels", input.no_data_voxels},
              {"masked_voxels", grid.extent.voxels() - labelled - input.no_data_voxels},
              {"outlier_voxels", result.outlier_voxels},
              {"grid", run::json_of(grid)}};
  if (!result.bias_ranges.empty()) report["bias_range"] = result.bias_ranges;
  report.update(more);
  return to_text(report);
}

}  // namespace voxseg::run
