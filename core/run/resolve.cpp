#include "core/run/resolve.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/base/error.hpp"
#include "core/fit/pipeline.hpp"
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

}  // namespace

Resolved resolve(const SegmentRequest& request, const Subject& subject,
                 std::optional<Model> start) {
  SegmentOptions options = request.options;
  options.classes = agreed_classes(request, subject.priors(), start);
  // The preset's classes hold if nothing else gives or contradicts them.
  if (options.classes != request.options.classes) {
    forget_preset_classes(options);
  } else if (request.anchors && !request.model && !request.subject.init) {
    start = request.anchors;
    options.keep_model = !options.covariance;
  }
  options.covariance = covariance_for(options, subject.channels(), start);
  return {std::move(options), std::move(start)};
}

}  // namespace voxseg::run
