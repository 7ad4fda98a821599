// These need the toolkit, but no GPU.
#include <fstream>
#include <set>
#include <sstream>

#include "cuda/runtime/runtime.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

/// Those whose comment in the toolkit's header says that the process must be relaunched.
std::set<int> documented_as_fatal() {
  std::ifstream header(VOXSEG_CUDA_TYPES_HEADER);
  std::set<int> codes;
  bool is_fatal = false;
  for (std::string line; std::getline(header, line);) {
    is_fatal |= line.find("relaunched") != std::string::npos;
    std::string name;
    char equals = 0;
    int code = 0;
    if (std::istringstream words(line);
        words >> name >> equals >> code && name.starts_with("cudaError")) {
      if (std::exchange(is_fatal, false)) codes.insert(code);
    }
  }
  return codes;
}

TEST_CASE("an error loses the GPU if CUDA's documentation says so, or if the card is at fault") {
  std::set<int> fatal = documented_as_fatal();
  REQUIRE(fatal.size() >= 11);
  fatal.insert({cudaErrorECCUncorrectable, cudaErrorNvlinkUncorrectable, cudaErrorUnknown});
  for (int code = 1; code <= cudaErrorUnknown; ++code) {
    CAPTURE(code);
    cuda::Health health;
    const auto status = static_cast<cudaError_t>(code);
    const std::string first = refusal_of(Fault::device, [&] { health.check(status, "testing"); });
    const std::string later =
        refusal_of(Fault::device, [&] { health.check(cudaSuccess, "testing"); });
    CHECK(later == (fatal.contains(code) ? first : "accepted"));
    CHECK(first != "accepted");
  }
}

}  // namespace
}  // namespace voxseg::test
