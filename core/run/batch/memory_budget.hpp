#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace voxseg::run {

/// Bounds the memory of the items in flight. They get their turns in order, so a large one is not
/// passed over; one that is larger than the bound runs alone.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t bytes) : limit_(bytes) {}

  /// Waits for its bytes, and holds them while it lives.
  class Share {
   public:
    Share(MemoryBudget& budget, std::size_t bytes) : budget_(budget), bytes_(bytes) {
      std::unique_lock lock(budget.mutex_);
      const std::size_t ticket = budget.tickets_++;
      budget.changed_.wait(lock, [&] {
        return budget.served_ == ticket &&
               (budget.used_ == 0 || budget.used_ + bytes <= budget.limit_);
      });
      ++budget.served_;
      budget.used_ += bytes;
      budget.changed_.notify_all();
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      const std::lock_guard lock(budget_.mutex_);
      budget_.used_ -= bytes_;
      budget_.changed_.notify_all();
    }

   private:
    MemoryBudget& budget_;
    std::size_t bytes_;
  };

 private:
  std::size_t limit_;
  std::size_t used_ = 0;
  std::size_t tickets_ = 0;
  std::size_t served_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace voxseg::run
