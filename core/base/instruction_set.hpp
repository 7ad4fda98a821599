// Run-time choice of vector instructions. The passes are plain loops over core/math, written so
// that the compiler vectorises them; `run_with` compiles them once for each instruction set.
#pragma once

#include <string_view>
#include <vector>

namespace voxseg::cpu {

enum class InstructionSet { baseline, avx2, avx512 };

/// Those that this processor has, the fastest last.
std::vector<InstructionSet> supported_instruction_sets();

std::string_view name_of(InstructionSet set);

#ifdef __x86_64__
template <class Loop>
[[gnu::flatten, gnu::target("avx2,fma")]] void run_with_avx2(const Loop& loop) {
  loop();
}

template <class Loop>
[[gnu::flatten, gnu::target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl")]] void run_with_avx512(
    const Loop& loop) {
  loop();
}
#endif

/// Everything that `loop` calls must be visible here, so that it is compiled into the same copy.
template <class Loop>
void run_with([[maybe_unused]] InstructionSet set, const Loop& loop) {
#ifdef __x86_64__
  if (set == InstructionSet::avx512) return run_with_avx512(loop);
  if (set == InstructionSet::avx2) return run_with_avx2(loop);
#endif
  loop();
}

/// For a loop on the host that belongs to no queue.
template <class Loop>
void run_with_fastest(const Loop& loop) {
  run_with(supported_instruction_sets().back(), loop);
}

}  // namespace voxseg::cpu
