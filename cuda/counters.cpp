#include "cuda/counters.hpp"

#include <utility>

namespace voxseg::cuda {

Counters::Counters(Launcher& launcher) : taken_(counters_for(kMaxClasses)) {
  launcher.select();
  device_ = allocate_on_device<Counter>(taken_.size());
  fetched_ = allocate_pinned<Counter>(taken_.size());
  Planner planner = launcher.planner(1);
  launcher.run("the clearing of counters", planner, 1, [&](Launcher::Queue& queue, Range) {
    queue.zero(device_.get(), taken_.size() * sizeof(Counter));
  });
}

void Counters::fetch(Launcher::Queue& queue, unsigned classes) {
  PublishArguments arguments{device_.get(), fetched_.get(), counters_for(classes)};
  queue.launch(publish_kernel(), 1, 0, arguments);
}

Moments Counters::take(unsigned classes) {
  const auto moved = [&](unsigned index) {
    const Counter now = fetched_.get()[index];
    return static_cast<std::int64_t>(now - std::exchange(taken_[index], now));
  };
  Moments moments{.classes = {}, .cost = moved(kTotalCounter)};
  for (unsigned k = 0; k < classes; ++k) {
    const unsigned first = kFirstClassCounter + kCountersPerClass * k;
    moments.classes.push_back({moved(first), moved(first + 1), moved(first + 2)});
  }
  return moments;
}

}  // namespace voxseg::cuda
