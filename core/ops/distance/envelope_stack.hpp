#pragma once

#include <vector>

#include "core/ops/distance/arithmetic.hpp"

namespace voxseg {

/// The CPU's form of `EnvelopeLine`, with the same bits. Its stack is not in the line, so it has
/// room for where each parabola starts, and needs to see only the voxels that have one.
class EnvelopeStack {
 public:
  EnvelopeStack(std::size_t size, double weight)
      : size_(static_cast<std::int32_t>(size)), weight_(weight) {}

  [[nodiscard]] double weight() const { return weight_; }

  /// Its apex lies beyond those before.
  void push(Parabola next) {
    std::int32_t start = 0;
    for (; !stack_.empty(); stack_.pop_back()) {
      const double last_higher = crossing(stack_.back().parabola, next, weight_);
      if (last_higher < stack_.back().start) continue;
      if (last_higher >= size_ - 1) return;
      start = static_cast<std::int32_t>(last_higher) + 1;
      break;
    }
    stack_.push_back({next, start});
  }

  /// Empties it, and calls `visit(parabola, begin, end)` with the voxels at which each is lowest.
  template <class Visit>
  void drain(const Visit& visit) {
    for (std::size_t k = 0; k < stack_.size(); ++k)
      visit(stack_[k].parabola, stack_[k].start,
            k + 1 < stack_.size() ? stack_[k + 1].start : size_);
    stack_.clear();
  }

 private:
  struct Stacked {
    Parabola parabola;
    std::int32_t start;
  };

  std::vector<Stacked> stack_;
  std::int32_t size_;
  double weight_;
};

}  // namespace voxseg
