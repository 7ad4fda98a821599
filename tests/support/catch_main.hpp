#pragma once

namespace voxseg::test {

/// Runs the test cases that the command line selects. Returns 0 or 1.
int run_tests(int argc, char** argv);

}  // namespace voxseg::test
