// What a result remembers of its run, so that it can be saved later and in another process.
#pragma once

#include "core/io/descriptor.hpp"
#include "core/io/header.hpp"
#include "core/measure/class_summary.hpp"

namespace voxseg::api {

struct Origin {
  io::Geometry geometry;
  /// Only their labels, names and colours are kept.
  std::vector<ClassSummary> classes;
  std::vector<io::Path> files;
  std::string labels_digest;
};

/// As MessagePack, because paths need not be UTF-8.
std::string pack(const Origin& origin);

/// Throws a usage error for bytes that `pack` has not made.
Origin unpack_origin(const std::string& bytes);

}  // namespace voxseg::api
