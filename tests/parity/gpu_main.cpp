// The tests that need a GPU. Those tagged [small] are quick enough for memcheck. scripts/gpu-check
// gives racecheck those of them that have a further tag for work in shared memory.
#include <cstdio>

#include "cuda/runtime/gpu.hpp"
#include "tests/support/catch_main.hpp"

int main(int argc, char** argv) {
  const voxseg::cuda::GpuSurvey survey = voxseg::cuda::survey_gpus();
  if (survey.gpus.empty()) {
    std::printf("skipped: %s\n", survey.absence.c_str());
    return 77;
  }
  return voxseg::test::run_tests(argc, argv);
}
