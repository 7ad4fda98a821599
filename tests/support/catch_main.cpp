#include "tests/support/catch_main.hpp"

#define CATCH_CONFIG_RUNNER
#include "tests/support/catch.hpp"

namespace voxseg::test {

int run_tests(int argc, char** argv) {
  return Catch::Session().run(argc, argv) == 0 ? 0 : 1;
}

}  // namespace voxseg::test
