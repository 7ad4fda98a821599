#include "core/base/error.hpp"

#include <filesystem>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "core/base/parallel.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

Error error_from(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    return caught_error();
  }
  return {Fault::usage, "", "nothing was thrown"};
}

bool says(const Error& error, std::string_view part) {
  return std::string_view(error.what()).find(part) != std::string_view::npos;
}

}  // namespace

TEST_CASE("a fault of our own exits 6, and asks for a report") {
  const std::vector<std::function<void()>> faults{
      [] { throw std::logic_error("impossible"); },
      [] { throw std::runtime_error("unheard of"); },
      [] { throw std::bad_optional_access(); },
      [] { throw std::bad_variant_access(); },
      [] { std::vector<int>().at(0) = 1; },
      [] { throw 42; },
      [] { concerning("scan.nii", [] { throw std::out_of_range("index"); }); },
      [] { for_pieces(8, 1, [](Range) { throw std::logic_error("in a thread"); }); }};
  for (const auto& fault : faults) {
    const Error error = error_from(fault);
    CHECK(static_cast<int>(error.fault()) == 6);
    CHECK(says(error, "a fault in voxseg"));
    CHECK(says(error, "report"));
  }
  CHECK(says(error_from(faults.front()), "impossible"));
}

TEST_CASE("what the system refuses is no fault of ours") {
  const std::vector<std::function<void()>> refusals{
      [] { throw std::system_error(EAGAIN, std::generic_category()); },
      [] { throw std::filesystem::filesystem_error("cannot list", {}); },
      [] { throw std::runtime_error("pthread_create has failed: Try again"); }};
  for (const auto& refusal : refusals) {
    CHECK(error_from(refusal).fault() == Fault::input);
    CHECK(says(error_from(refusal), "the system refused"));
  }
  const Error memory = error_from([] { throw std::bad_alloc(); });
  CHECK(memory.fault() == Fault::input);
  CHECK(says(memory, "not enough memory"));
}

TEST_CASE("an error of ours keeps its kind and its text") {
  const Error error = error_from([] { throw Error(Fault::output, "out", "full", "Make room"); });
  CHECK(error.fault() == Fault::output);
  CHECK(std::string(error.what()) == "out: full. Make room.");
}

}  // namespace voxseg::test
