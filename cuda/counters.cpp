#include "cuda/counters.hpp"

#include <algorithm>
#include <utility>

namespace voxseg::cuda {

Counter* Counters::begin(std::size_t sums) {
  in_use_ = kFirstSumCounter + sums;
  if (in_use_ > taken_.size()) {
    // Most jobs never outgrow the first size.
    const std::size_t size = std::max<std::size_t>(in_use_, 1 << 13);
    device_ = launcher_.allocate<Counter>(size + 1);
    fetched_ = launcher_.pinned_counters(size);
    taken_.assign(size, 0);
  }
  return device_.get();
}

void Counters::fetch(Launcher::Queue& queue) {
  PublishArguments arguments{device_.get(), fetched_, static_cast<unsigned>(in_use_)};
  queue.launch(publish_kernel(), divide_up(in_use_, kBlockThreads), arguments);
}

std::int64_t Counters::take(std::size_t index) {
  const Counter now = fetched_[index];
  return static_cast<std::int64_t>(now - std::exchange(taken_[index], now));
}

}  // namespace voxseg::cuda
