#include "app/report.hpp"

#include <fmt/format.h>

#include <cmath>

#include "app/option_names.hpp"
#include "core/fit/anneal.hpp"

namespace voxseg::app {
namespace {

constexpr int kReportFormat = 1;

/// A column of the class table: the first few channels, with commas and no space between them.
std::string column_of(const std::vector<double>& values, int digits) {
  constexpr std::size_t kMostShown = 4;
  if (std::isnan(values.front())) return "-";
  const std::span shown(values.data(), std::min(values.size(), kMostShown));
  return fmt::format("{:.{}g}{}", fmt::join(shown, ","), digits,
                     shown.size() < values.size() ? ",..." : "");
}

Json json_of(const std::vector<SweepRecord>& sweeps) {
  Json all = Json::array();
  for (const SweepRecord& sweep : sweeps) {
    all.push_back(
        {{"temperature", sweep.temperature}, {"energy", sweep.energy}, {"changed", sweep.changed}});
  }
  return all;
}

}  // namespace

Json json_of(const SegmentOptions& options, const std::string& preset, bool has_priors) {
  const MrfOptions mrf = with_defaults(options.mrf);
  return {{"preset", preset.empty() ? Json() : Json(preset)},
          {"classes", options.classes},
          {"stop_after", word_for(kStages, options.stop_after)},
          {"covariance", word_for(kCovariances, options.covariance)},
          {"keep_model", options.keep_model},
          {"keep_outliers", options.outliers == Outliers::kept},
          {"denoise", options.denoise},
          {"bias", options.bias},
          {"partial_volume", options.partial_volume},
          {"rims", options.label_rims()},
          {"prior_weight", has_priors ? Json(options.prior_weight) : Json()},
          {"optimizer", word_for(kOptimizers, mrf.optimizer)},
          {"neighbors", mrf.neighbors},
          {"beta", mrf.beta.value()},
          {"t0", mrf.t0.value()},
          {"cooling", mrf.cooling.value()},
          {"alpha", mrf.alpha},
          {"sweeps", mrf.max_sweeps},
          {"seed", mrf.seed}};
}

Json noise_json(const Survey& survey) {
  Json all = Json::array();
  for (std::size_t i = 0; i < survey.channels.size(); ++i) {
    const std::optional<Noise>& noise = survey.channels[i].noise;
    all.push_back(noise ? Json(noise->fine * survey.calibrations[i].scale) : Json());
  }
  return all;
}

std::string class_table(const std::vector<ClassSummary>& classes) {
  constexpr const char* kRow = "{:>5} {:>12} {:>12} {:>{}} {:>{}}{}\n";
  std::size_t width = 12;
  for (const ClassSummary& row : classes)
    width = std::max({width, column_of(row.mean, 7).size(), column_of(row.sd, 5).size()});
  const bool has_names =
      std::ranges::any_of(classes, [](const auto& row) { return !row.name.empty(); });
  std::string table = fmt::format(kRow, "label", "voxels", "volume_ml", "mean", width + 1, "sd",
                                  width, has_names ? "  name" : "");
  for (const ClassSummary& row : classes) {
    table += fmt::format(kRow, row.label, row.voxels, fmt::format("{:.6g}", row.volume_ml),
                         column_of(row.mean, 7), width + 1, column_of(row.sd, 5), width,
                         row.name.empty() ? "" : "  " + row.name);
  }
  return table;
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
  for (const StageRecord& stage : result.stages) {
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
              {"launches", result.launches.launches},
              {"longest_launch_ms", result.launches.longest_ms},
              {"classes", classes},
              {"stages", stages},
              {"sweeps", json_of(result.sweeps)},
              {"gpu_ms", result.launches.total_ms},
              {"slabs", result.launches.slabs},
              {"channels", input.image.channels()},
              {"no_data_voxels", input.no_data_voxels},
              {"masked_voxels", grid.extent.voxels() - labelled - input.no_data_voxels},
              {"outlier_voxels", result.outlier_voxels},
              {"grid", app::json_of(grid)}};
  if (!result.bias_ranges.empty()) report["bias_range"] = result.bias_ranges;
  report.update(more);
  return to_text(report);
}

}  // namespace voxseg::app
