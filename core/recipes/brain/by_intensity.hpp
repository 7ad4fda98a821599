// The brain preset without the atlas's classes.
#pragma once

#include "core/recipes/brain/head.hpp"
#include "core/recipes/shared_atlas.hpp"

namespace voxseg {

/// Resampling leaves ringing on a background of zeros. Unless the user has given a mask, this keeps
/// only what stands out from it.
Scan without_ringing(const Job& job, const Scan& scan);

/// Labels all of the scan. Three classes are taken for CSF, grey and white matter, in the order of
/// a T1 or of a T2.
void label_brain_by_intensity(Job& job, const Scan& scan, bool is_t2);

/// For `--atlas none`, and for classes that the user gives.
class BrainByIntensityRecipe final : public Recipe {
 public:
  /// `cause` is the option that replaces the atlas. If `atlas` is not null, it still finds the
  /// brain in a whole head, and must outlive the recipe.
  BrainByIntensityRecipe(SegmentOptions options, SharedAtlas* atlas, bool is_t2, std::string cause)
      : Recipe(std::move(options)), atlas_(atlas), is_t2_(is_t2), cause_(std::move(cause)) {}

  void prepare() const override;
  [[nodiscard]] double cpu_seconds(const JobShape& shape) const override;
  [[nodiscard]] MemoryNeed memory(const JobShape& shape) const override;
  [[nodiscard]] std::size_t table_bytes(const JobShape& shape) const override;

 private:
  void label(Job& job) const override;

  SharedAtlas* atlas_;
  bool is_t2_;
  std::string cause_;
};

}  // namespace voxseg
