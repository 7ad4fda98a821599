#include "tests/support/catch_main.hpp"

int main(int argc, char** argv) {
  return voxseg::test::run_tests(argc, argv);
}
