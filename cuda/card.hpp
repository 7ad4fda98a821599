// What the jobs on one GPU share, and what each has for itself.
#pragma once

#include <mutex>

#include "cuda/allowance.hpp"
#include "cuda/launcher.hpp"

namespace voxseg::cuda {

struct Card {
  Card(int number, const GpuOptions& given)
      : index(number),
        options(given),
        launcher(index, options.max_launch_ms, health),
        copier(index, options.max_launch_ms, health) {}

  int index;
  GpuOptions options;
  Health health;
  Launcher launcher;
  /// Moves the voxels, so that a slab can travel while another is worked on.
  Launcher copier;
  std::mutex in_use;
};

struct Job {
  Allowance allowance;
  LaunchRecord record = {};
  bool was_short_of_memory = false;
};

/// While it lasts, the card and all its memory are one job's. So jobs do their work on the host
/// side by side, and the card still has one chunk in flight.
class Turn {
 public:
  Turn(Card& card, Job& job) : lock_(card.in_use), card_(card), job_(job) {
    card_.launcher.record_in(job_.record);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { job_.was_short_of_memory |= card_.health.take_shortage(); }

 private:
  std::lock_guard<std::mutex> lock_;
  Card& card_;
  Job& job_;
};

}  // namespace voxseg::cuda
