#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include "voxseg/error.hpp"

namespace voxseg {

inline Error input_error(const std::string& cause, const std::string& remedy) {
  return {Fault::input, "", cause, remedy};
}

/// For a file that was once whole.
inline Error damaged(const std::string& cause) {
  return input_error(cause, "Copy or download it again, or export it anew");
}

inline Error out_of_memory() {
  return input_error("there is not enough memory",
                     "Crop or downsample the volume, or run with more");
}

/// For what no input and no machine should be able to bring about.
inline Error internal_error(const std::string& what) {
  return {Fault::internal, "", "this is a fault in voxseg itself (" + what + ")",
          "Please report it, with the command and what 'voxseg --version' prints"};
}

/// Inside a `catch`: what was thrown, as an Error. Code that calls a parser turns what that throws
/// into an input error itself, so whatever is left here is the system's refusal or our own fault.
inline Error caught_error() {
  const auto refusal = [](const std::string& what) {
    return input_error("the system refused a request (" + what + ")",
                       "Check its limits, or lower --threads");
  };
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::system_error& error) {
    // Its own text may have a path.
    return refusal(error.code().message()).followed_by(std::string(" It says: ") + error.what());
  } catch (const std::exception& error) {
    // oneTBB has no type of its own for a thread that it could not start.
    const bool is_about_threads = std::string_view(error.what()).starts_with("pthread_");
    return is_about_threads ? refusal(error.what()) : internal_error(error.what());
  } catch (...) {
    return internal_error("an exception of an unknown kind");
  }
}

/// Runs `work`, and names `subject` in any error that names nothing yet.
template <class Work>
decltype(auto) concerning(const std::string& subject, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error.about(subject);
  } catch (const std::bad_alloc&) {
    throw out_of_memory().about(subject);
  }
}

}  // namespace voxseg
