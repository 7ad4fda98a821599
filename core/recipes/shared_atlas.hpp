#pragma once

#include <memory>

#include "core/atlas/atlas_file.hpp"
#include "core/atlas/multi_atlas.hpp"
#include "core/atlas/pyramid.hpp"
#include "core/base/loaded_once.hpp"
#include "core/measure/class_summary.hpp"
#include "core/recipes/brain/prepared_atlas.hpp"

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

/// A command's atlases. Each is loaded once, if any job asks for it.
class SharedAtlas {
 public:
  /// Without a file it is the built-in one.
  explicit SharedAtlas(const std::shared_ptr<const AtlasFile>& file = nullptr);

  void start() { atlas_.start(); }
  const AtlasPyramid& get() { return atlas_.get(); }

  /// For an atlas of the head.
  LoadedOnce<PreparedAtlas>& head() { return head_; }

  /// The built-in ones.
  LoadedOnce<MultiAtlas>& parcels() { return parcels_; }
  LoadedOnce<MultiAtlas>& mni() { return mni_; }

 private:
  LoadedOnce<AtlasPyramid> atlas_;
  LoadedOnce<PreparedAtlas> head_;
  LoadedOnce<MultiAtlas> parcels_;
  LoadedOnce<MultiAtlas> mni_;
};

/// About how long one CPU thread takes to register an atlas, and to apply it to so many voxels.
double atlas_seconds(const Extent& extent);

/// What a measured structure starts as: see `measure_regions`.
ClassSummary row_of(const AtlasLabel& label);
std::vector<ClassSummary> structures_of(const LabelTable& table);

}  // namespace voxseg
