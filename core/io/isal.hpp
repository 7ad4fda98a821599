#pragma once

#include <isa-l/igzip_lib.h>

namespace voxseg::io {

/// Passes on the status of a call into ISA-L. Its assembly leaves the upper halves of the vector
/// registers in use, which on Intel processors makes this thread's later arithmetic far slower.
inline int after_isal(int status) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper");
#endif
  return status;
}

}  // namespace voxseg::io
