#include "core/run/options/values.hpp"

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/model/markov_field.hpp"
#include "core/run/recipe_choice.hpp"

namespace voxseg::run {
namespace {

/// Of the rows with at least that effect, by their names with '_' for '-'.
Json values_in(SegmentRequest request, Effect least) {
  request.classes = request.classes.value_or(request.options.fit.classes);
  Json values = Json::object();
  for (Option& option : segment_options(request)) {
    if (option.effect < least) continue;
    std::ranges::replace(option.name, '-', '_');
    values[option.name] = option.field.value();
  }
  return values;
}

}  // namespace

Json requested_settings(SegmentRequest request) {
  FitOptions& fit = request.options.fit;
  fit.rims = fit.label_rims();
  fit.mrf = with_defaults(fit.mrf);
  return values_in(std::move(request), Effect::setting);
}

Json reported_options(SegmentRequest request, const FitOptions& in_force, bool has_atlas) {
  const bool has_priors = has_atlas || !request.subject.priors.empty();
  request.classes = in_force.classes;
  request.options.fit = in_force;
  Json settings = requested_settings(std::move(request));
  if (!has_priors) settings.at("prior_weight") = nullptr;
  return settings;
}

std::string options_digest(const SegmentRequest& request) {
  SegmentRequest plain;
  if (request.preset) apply_preset(*request.preset, plain);
  const Json usual = values_in(plain, Effect::data);
  const Json given = values_in(request, Effect::data);
  // They go by name, so that the order of the rows does not count.
  std::map<std::string, Json> changed{{"preset", given.at("preset")}};
  for (const auto& entry : given.items()) {
    if (entry.value() != usual.at(entry.key())) changed[entry.key()] = entry.value();
  }
  return Digest().add(to_text(changed)).text();
}

}  // namespace voxseg::run
