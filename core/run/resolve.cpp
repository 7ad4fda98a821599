#include "core/run/resolve.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/base/error.hpp"
#include "core/fit/pipeline.hpp"
#include "core/run/atlas_files.hpp"
#include "core/run/presets.hpp"

namespace voxseg::run {
namespace {

int agreed_classes(const SegmentRequest& request, std::size_t priors,
                   const std::optional<Model>& start) {
  std::optional<int> classes = request.classes;
  const auto confirm = [&](std::size_t count, const io::Path& source) {
    if (count < 2 || count > kMaxClasses) {
      throw input_error(fmt::format("segment fits 2 to 255 classes, and it has {}", count),
                        "Use 'voxseg classify'")
          .about(source);
    }
    if (classes && std::cmp_not_equal(*classes, count)) {
      throw input_error(
          fmt::format("it has {} classes, and {} {}", count,
                      request.classes ? "-k asks for" : "the priors are for", *classes),
          request.classes ? "Leave out -k" : "Give a prior for each class")
          .about(source);
    }
    classes = static_cast<int>(count);
  };
  if (priors > 0) confirm(priors, request.subject.priors.front());
  if (start)
    confirm(start->classes.size(), request.model ? *request.model : request.subject.init.value());
  return classes.value_or(request.options.classes);
}

std::optional<std::string> what_replaces_atlas(const SegmentRequest& request) {
  if (request.atlas == kNoAtlas) return "--atlas none";
  if (!request.subject.priors.empty()) return "--priors";
  if (request.model) return "--model";
  if (request.subject.init) return "--init";
  if (request.classes.value_or(kTissues) != kTissues) return fmt::format("-k {}", *request.classes);
  return std::nullopt;
}

}  // namespace

void check_thresholds(const SegmentRequest& request) {
  const SegmentOptions& options = request.options;
  if (options.thresholds.empty()) return;
  const int classes = static_cast<int>(options.thresholds.size()) + 1;
  const std::initializer_list<std::pair<bool, const char*>> needing_fits{
      {request.preset && request.preset != Preset::ct, "the brain preset"},
      {request.classes.value_or(classes) != classes, "another -k"},
      {request.model.has_value(), "--model"},
      {request.subject.init.has_value(), "--init"},
      {!request.subject.priors.empty(), "--priors"},
      {options.bias, "--bias"},
      {options.partial_volume, "--partial-volume"},
      {!request.preset && options.label_rims() > 0, "--rims"},
      {!options.maps.empty(), "a map of the classes"},
      {request.further.model.has_value(), "--save-model"}};
  for (const auto& [is_given, what] : needing_fits) {
    if (is_given) {
      throw Error(Fault::usage, "--thresholds",
                  fmt::format("nothing is fitted, so {} has no place", what),
                  "Leave out one of the two");
    }
  }
}

bool may_use_atlas(const SegmentRequest& request) {
  const bool is_brain = request.preset && request.preset != Preset::ct;
  const std::optional<std::string> other = is_brain ? what_replaces_atlas(request) : "--preset ct";
  const bool insists = request.atlas && request.atlas != kNoAtlas;
  if (other && (insists || request.further.structures)) {
    const char* option = insists ? "--atlas" : "--structures";
    if (!request.preset && !request.atlas)
      throw Error(Fault::usage, option, "it needs the atlas of the head", "Add --preset brain");
    throw Error(Fault::usage, option,
                fmt::format("it needs an atlas, and {} labels without one",
                            what_replaces_atlas(request).value_or(*other)),
                "Leave out one of the two");
  }
  return !other;
}

Resolved resolve(const SegmentRequest& request, const Subject& subject,
                 std::optional<Model> start) {
  SegmentOptions options = request.options;
  check_thresholds(request);
  options.classes = options.thresholds.empty() ? agreed_classes(request, subject.priors(), start)
                                               : static_cast<int>(options.thresholds.size()) + 1;
  bool has_anatomy = false;
  // The preset's classes hold if nothing else gives or contradicts them.
  if (options.classes != request.options.classes || !options.thresholds.empty()) {
    forget_preset_classes(options);
  } else if (request.anchors && !request.model && !request.subject.init) {
    start = request.anchors;
    options.keep_model = !options.covariance;
    has_anatomy = subject.priors() == 0;
  }
  options.covariance = covariance_for(options, subject.channels(), start);
  Resolved resolved{std::move(options), std::move(start), may_use_atlas(request)};
  resolved.has_anatomy = has_anatomy;
  if (!resolved.has_atlas && request.preset && request.preset != Preset::ct) {
    resolved.why_no_atlas = what_replaces_atlas(request).value() + " was given";
    resolved.masks_by_atlas = request.atlas != kNoAtlas && !request.subject.mask;
  }
  return resolved;
}

}  // namespace voxseg::run
