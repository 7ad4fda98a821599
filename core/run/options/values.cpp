#include "core/run/options/values.hpp"

#include <algorithm>
#include <array>

#include "core/base/digest.hpp"
#include "core/fit/anneal.hpp"
#include "core/run/presets.hpp"

namespace voxseg::run {
namespace {

// Batch folders hold digests of these values in this order, so neither list may ever change.
constexpr std::array kDigestSettings{
    "preset",         "classes",       "stop_after",   "covariance",
    "keep_model",     "keep_outliers", "denoise",      "bias",
    "partial_volume", "rims",          "prior_weight", "optimizer",
    "neighbors",      "beta",          "t0",           "cooling",
    "alpha",          "sweeps",        "seed"};
constexpr std::array kDigestData{"mask",   "priors", "init",     "model",
                                 "series", "volume", "channels", "allow_uneven_slices"};

/// Of the rows with at least that effect, by their names with '_' for '-'.
Json values_in(SegmentRequest request, SegmentTable table, Effect least) {
  Json values = Json::object();
  for (Option& option : table(request)) {
    if (option.effect < least) continue;
    std::ranges::replace(option.name, '-', '_');
    values[option.name] = option.field.value();
  }
  return values;
}

Json settings_in_force(SegmentRequest request, SegmentTable table) {
  request.classes = request.options.classes;
  request.options.rims = request.options.label_rims();
  request.options.mrf = with_defaults(request.options.mrf);
  return values_in(std::move(request), table, Effect::setting);
}

/// The values that differ from those of a request that names only the preset.
Json changed_values(const Json& given, std::optional<Preset> preset, SegmentTable table) {
  SegmentRequest plain;
  if (preset) apply_preset(*preset, plain);
  const Json usual = values_in(plain, table, Effect::data);
  // By name, so that the order of the rows does not count.
  std::map<std::string, Json> changed;
  for (const auto& entry : given.items()) {
    if (entry.value() != usual.at(entry.key())) changed[entry.key()] = entry.value();
  }
  return changed;
}

}  // namespace

Json reported_options(SegmentRequest request, const SegmentOptions& options, bool has_atlas) {
  const bool has_priors = has_atlas || !request.subject.priors.empty();
  request.options = options;
  Json settings = settings_in_force(std::move(request), segment_options);
  if (!has_priors) settings.at("prior_weight") = nullptr;
  return settings;
}

std::string options_digest(const SegmentRequest& request, SegmentTable table) {
  const Json given = values_in(request, table, Effect::data);
  const Json in_force = settings_in_force(request, table);
  Json others = changed_values(given, request.preset, table);

  Json settings;
  for (const char* name : kDigestSettings) {
    settings[name] = in_force.at(name);
    others.erase(name);
  }
  if (settings["covariance"].is_null()) settings["covariance"] = "";
  // These defaults depend on the data, so a value that was given is told from the same default.
  Json all{settings, request.classes.value_or(request.options.classes), !given.at("beta").is_null(),
           !given.at("rims").is_null()};
  for (const char* name : kDigestData) {
    all.push_back(given.at(name));
    others.erase(name);
  }
  // The version whose batch folders this must match. A record's revision tells results apart.
  all.push_back("0.1.0");
  if (!others.empty()) all.push_back(others);
  return Digest().add(to_text(all)).text();
}

}  // namespace voxseg::run
