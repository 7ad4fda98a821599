#include "cuda/launcher.hpp"

#include <algorithm>
#include <string>

namespace voxseg::cuda {

void Launcher::Queue::launch(const char* name, const void* entry, std::size_t blocks,
                             std::size_t shared_bytes, void* arguments) {
  cudaLaunchAttribute early_start{};
  early_start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early_start.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = dim3(static_cast<unsigned>(blocks)),
                                  .blockDim = dim3(kBlockThreads),
                                  .dynamicSmemBytes = shared_bytes,
                                  .stream = stream_,
                                  .attrs = &early_start,
                                  .numAttrs = kernels_overlap_ && launches_ > 0 ? 1U : 0U};
  check(cudaLaunchKernelExC(&config, entry, &arguments), std::string("launching ") + name);
  ++launches_;
}

void Launcher::Queue::copy_rows(Pitched<void> to, Pitched<const void> from, std::size_t width,
                                std::size_t rows) {
  if (to.pitch == width && from.pitch == width) {
    return check(cudaMemcpyAsync(to.start, from.start, width * rows, cudaMemcpyDefault, stream_),
                 "copying");
  }
  check(cudaMemcpy2DAsync(to.start, to.pitch, from.start, from.pitch, width, rows,
                          cudaMemcpyDefault, stream_),
        "copying rows");
}

void Launcher::Queue::zero(void* memory, std::size_t bytes) {
  check(cudaMemsetAsync(memory, 0, bytes, stream_), "clearing GPU memory");
}

Launcher::Launcher(int device, double budget_ms) : device_(device), budget_ms_(budget_ms) {
  select();
  int count = 0;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device),
        "counting multiprocessors");
  multiprocessors_ = static_cast<std::size_t>(count);
  // What counts is the architecture that the kernels were compiled for, not the card's own.
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, publish_kernel().entry), "loading a kernel");
  kernels_overlap_ = compiled.ptxVersion >= 90;
  stream_ = create_stream();
  started_ = create_event();
  finished_ = create_event();
}

void Launcher::select() const {
  check(cudaSetDevice(device_), "starting the GPU");
}

std::size_t Launcher::resident_blocks(const void* entry, std::size_t shared_bytes) const {
  select();
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, entry, kBlockThreads, shared_bytes),
        "loading a kernel");
  return static_cast<std::size_t>(std::max(blocks, 1)) * multiprocessors_;
}

void Launcher::run(const char* name, Planner& planner, std::size_t units,
                   const std::function<void(Queue&, Range)>& enqueue) {
  select();
  const std::string doing = std::string("running ") + name;
  planner.run(units, [&](Range chunk) {
    Queue queue(stream_.get(), kernels_overlap_);
    check(cudaEventRecord(started_.get(), stream_.get()), doing);
    enqueue(queue, chunk);
    check(cudaEventRecord(finished_.get(), stream_.get()), doing);
    check(cudaEventSynchronize(finished_.get()), doing);
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, started_.get(), finished_.get()), doing);
    // A watchdog may count queued launches as one, so the whole chunk counts as the launch.
    if (queue.launches_ > 0) {
      record_.launches += queue.launches_;
      record_.longest_ms = std::max(record_.longest_ms, static_cast<double>(milliseconds));
    }
    return static_cast<double>(milliseconds);
  });
}

}  // namespace voxseg::cuda
