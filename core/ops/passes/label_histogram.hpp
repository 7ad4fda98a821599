#pragma once

#include <optional>
#include <vector>

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"
#include "core/ops/passes/moments.hpp"
#include "core/ops/passes/voxels.hpp"

namespace voxseg {

/// On the CPU: how many voxels have each label and 16-bit code. Sweeps keep it up to date, so that
/// the classes' sums take no pass over the volume. Each thread counts in a table of its own.
class LabelHistogram {
 public:
  /// Nothing if the samples are floats, or the tables would not be far smaller than the volume.
  static std::optional<LabelHistogram> count(const cpu::Voxels& voxels, std::uint32_t classes);

  /// The calling thread's part.
  class Tally {
   public:
    void add(std::size_t voxel, Label label, std::int64_t times) const {
      // Codes below the window wrap round, so all that are beyond it come to the last column.
      const std::size_t column = std::min(codes_[voxel] - window_.begin, window_.size());
      counts_[label * (window_.size() + 1) + column] += times;
    }

   private:
    friend LabelHistogram;
    const std::uint16_t* codes_;
    Range window_;
    std::int64_t* counts_;
  };
  [[nodiscard]] Tally tally();

  [[nodiscard]] std::uint32_t classes() const { return classes_; }

  /// What `label_moments` would find.
  [[nodiscard]] Moments moments(const TermTable& terms, cpu::InstructionSet set) const;

 private:
  std::span<const std::uint16_t> codes_;
  Range window_{};
  std::uint32_t classes_ = 0;
  /// For each thread, a row for each label.
  std::vector<std::vector<std::int64_t>> tables_;
};

}  // namespace voxseg
