#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace voxseg {

/// What went wrong. The values are the program's exit codes.
enum class Fault { usage = 2, input = 3, output = 4, device = 5, internal = 6 };

/// A failure that the user can act on. Its text reads "subject: cause. Remedy."
class Error : public std::runtime_error {
 public:
  /// The subject, usually a file, is left empty by code that does not know it; see `about`.
  Error(Fault fault, const std::string& subject, const std::string& cause,
        const std::string& remedy)
      : Error(fault, subject, cause + ". " + remedy + ".") {}

  /// An error whose cause and remedy are already joined.
  Error(Fault fault, const std::string& subject, const std::string& text)
      : std::runtime_error(printable(subject.empty() ? text : subject + ": " + text)),
        fault_(fault),
        subject_size_(subject.size()),
        text_size_(text.size()) {}

  [[nodiscard]] Fault fault() const { return fault_; }
  [[nodiscard]] std::string subject() const { return {what(), subject_size_}; }
  /// The cause and the remedy. Only the subject and the details may hold an input's path.
  [[nodiscard]] std::string text() const { return std::string(rest()).substr(0, text_size_); }
  [[nodiscard]] std::string details() const { return std::string(rest()).substr(text_size_); }

  /// The same error with `subject` in front, unless it has a subject already.
  [[nodiscard]] Error about(const std::string& subject) const {
    return subject_size_ > 0 ? *this : Error(fault_, subject, text()).followed_by(details());
  }

  [[nodiscard]] Error followed_by(const std::string& details) const {
    Error longer(fault_, subject(), rest() + details);
    longer.text_size_ = text_size_;
    return longer;
  }

 private:
  /// A null would end `what()` early.
  static std::string printable(std::string message) {
    std::ranges::replace(message, '\0', '?');
    return message;
  }

  [[nodiscard]] const char* rest() const {
    return what() + (subject_size_ > 0 ? subject_size_ + 2 : 0);
  }

  Fault fault_;
  std::size_t subject_size_;
  std::size_t text_size_;
};

inline Error input_error(const std::string& cause, const std::string& remedy) {
  return {Fault::input, "", cause, remedy};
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
