#include "core/base/parallel.hpp"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/base/limits.hpp"
#include "voxseg/error.hpp"

namespace voxseg {

int available_threads() {
  // More threads than a quota has cores are stopped in turn, and hold the others up.
  return static_cast<int>(
      std::min<double>(tbb::info::default_concurrency(), std::ceil(control_group_quota().cores)));
}

Stop::Stop()
    : group_(std::make_shared<tbb::task_group_context>(tbb::task_group_context::isolated)) {}

void Stop::request() {
  static_cast<tbb::task_group_context*>(group_.get())->cancel_group_execution();
}

void throw_if_stopped() {
  if (tbb::is_current_task_group_canceling()) throw Stopped();
}

void with_threads(int threads, const std::function<void()>& work, Stop* stop) {
  // oneTBB's limit is the process's, and the least that anyone asks for holds. So it is only ever
  // lifted, where more threads than cores are wanted, and the arena alone bounds this work.
  constexpr auto kLimit = tbb::global_control::max_allowed_parallelism;
  // The most that --threads takes.
  constexpr std::size_t kMostThreads = 1024;
  std::optional<tbb::global_control> lifted;
  if (threads > tbb::info::default_concurrency()) lifted.emplace(kLimit, kMostThreads);
  // oneTBB prints a warning for an arena beyond a limit that the calling program has set.
  tbb::task_arena arena(
      std::min(threads, static_cast<int>(tbb::global_control::active_value(kLimit))));
  if (stop == nullptr) return arena.execute(work);
  arena.execute([&] {
    tbb::parallel_for(
        0, 1, [&](int /*only*/) { work(); },
        *static_cast<tbb::task_group_context*>(stop->group_.get()));
  });
}

void alone(const std::function<void()>& work) {
  tbb::task_arena(1).execute(work);
}

int current_threads() {
  return tbb::this_task_arena::max_concurrency();
}

std::size_t thread_index() {
  return static_cast<std::size_t>(tbb::this_task_arena::current_thread_index());
}

void for_pieces(std::size_t items, std::size_t piece_size, const std::function<void(Range)>& body) {
  tbb::parallel_for(std::size_t{0}, divide_up(items, piece_size), [&](std::size_t piece) {
    body({piece * piece_size, std::min(items, (piece + 1) * piece_size)});
  });
  // A loop that was stopped has left pieces undone.
  throw_if_stopped();
}

void side_by_side(std::initializer_list<std::function<void()>> tasks) {
  for_pieces(tasks.size(), 1, [&](Range task) { std::data(tasks)[task.begin](); });
}

void meanwhile(const std::function<void()>& anywhere, const std::function<void()>& here) {
  tbb::task_group group;
  group.run([&] { anywhere(); });
  try {
    // A loop of this thread that waits must not take up the other task.
    tbb::this_task_arena::isolate(here);
  } catch (...) {
    group.wait();
    throw;
  }
  group.wait();
  throw_if_stopped();
}

std::size_t coarse_piece_size(std::size_t voxels, std::size_t pieces) {
  return (voxels / (pieces * kVoxelsPerPiece) + 1) * kVoxelsPerPiece;
}

}  // namespace voxseg
