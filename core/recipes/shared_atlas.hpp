#pragma once

#include <future>
#include <memory>
#include <mutex>

#include "core/atlas/atlas_file.hpp"
#include "core/atlas/pyramid.hpp"
#include "core/measure/class_summary.hpp"

namespace voxseg {

/// An atlas's file in memory, of which only the first line has been parsed.
struct AtlasFile {
  /// Throws an input error that names it, unless that line is sound.
  AtlasFile(std::string own_name, std::string own_bytes);

  /// The brain recipe labels with it. Otherwise the atlas recipe does.
  [[nodiscard]] bool is_of_head() const;

  std::string name;
  std::string bytes;
  AtlasHeader header;
};

/// A command's atlas, which is loaded once if any job asks for it. Any thread may.
class SharedAtlas {
 public:
  /// Without a file it is the built-in one.
  explicit SharedAtlas(std::shared_ptr<const AtlasFile> file = nullptr) : file_(std::move(file)) {}

  /// It loads while the caller goes on.
  void start();
  const AtlasPyramid& get();

 private:
  std::shared_ptr<const AtlasFile> file_;
  int threads_ = current_threads();
  std::once_flag once_;
  std::shared_future<AtlasPyramid> loaded_;
};

/// About how long one CPU thread takes to register an atlas, and to apply it to so many voxels.
double atlas_seconds(const Extent& extent);

/// What a measured structure starts as: see `measure_regions`.
std::vector<ClassSummary> structures_of(const LabelTable& table);

}  // namespace voxseg
