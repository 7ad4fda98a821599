#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace voxseg {

/// Bounds what the jobs in flight hold together, such as bytes or a GPU's time. They get their
/// turns in order, so a large one is not passed over; one that is larger than the bound runs alone.
class Budget {
 public:
  explicit Budget(std::size_t limit) : limit_(limit) {}

  [[nodiscard]] std::size_t limit() const { return limit_; }

  /// Takes the limit from `measure`, unless a job holds a share, which that would count as gone.
  template <class Measure>
  void renew(const Measure& measure) {
    const std::lock_guard lock(mutex_);
    if (used_ == 0) limit_ = measure();
  }

  /// Waits for its amount, and holds it while it lives.
  class Share {
   public:
    Share(Budget& budget, std::size_t amount) : budget_(budget), amount_(amount) {
      std::unique_lock lock(budget.mutex_);
      const std::size_t ticket = budget.tickets_++;
      budget.changed_.wait(lock, [&] {
        return budget.served_ == ticket &&
               (budget.used_ == 0 || budget.used_ + amount <= budget.limit_);
      });
      ++budget.served_;
      budget.used_ += amount;
      budget.changed_.notify_all();
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      const std::lock_guard lock(budget_.mutex_);
      budget_.used_ -= amount_;
      budget_.changed_.notify_all();
    }

   private:
    Budget& budget_;
    std::size_t amount_;
  };

 private:
  std::atomic<std::size_t> limit_;
  std::size_t used_ = 0;
  std::size_t tickets_ = 0;
  std::size_t served_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace voxseg
