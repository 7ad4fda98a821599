#pragma once

#include "core/run/request.hpp"
#include "voxseg/voxseg.hpp"

namespace voxseg::api {

/// A caller's request, as a run takes it.
struct Job {
  run::SegmentRequest request;
  std::optional<int> threads;
};

/// Throws a usage error. The job points into the request's arrays.
Job job_for(const Request& request);

}  // namespace voxseg::api
