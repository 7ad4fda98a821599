#pragma once

#include <stdexcept>
#include <string>

namespace voxseg {

/// What went wrong. The values are the program's exit codes.
enum class Fault { usage = 2, input = 3, output = 4, device = 5 };

/// A failure that the user can act on. Its text reads "subject: cause. Remedy."
class Error : public std::runtime_error {
 public:
  /// The subject, usually a file, is left empty by code that does not know it; see `about`.
  Error(Fault fault, const std::string& subject, const std::string& cause,
        const std::string& remedy)
      : Error(fault, subject, cause + ". " + remedy + ".") {}

  [[nodiscard]] Fault fault() const { return fault_; }

  /// The same error with `subject` in front, unless it has a subject already.
  [[nodiscard]] Error about(const std::string& subject) const {
    return has_subject_ ? *this : Error(fault_, subject, what());
  }

  [[nodiscard]] Error followed_by(const std::string& more) const {
    Error longer(fault_, "", what() + more);
    longer.has_subject_ = has_subject_;
    return longer;
  }

  /// An error whose cause and remedy are already joined, as `what()` gives them.
  Error(Fault fault, const std::string& subject, const std::string& text)
      : std::runtime_error(subject.empty() ? text : subject + ": " + text),
        fault_(fault),
        has_subject_(!subject.empty()) {}

 private:
  Fault fault_;
  bool has_subject_;
};

inline Error input_error(const std::string& cause, const std::string& remedy) {
  return {Fault::input, "", cause, remedy};
}

inline Error out_of_memory() {
  return input_error("there is not enough memory",
                     "Crop or downsample the volume, or run with more");
}

/// For any exception that is not ours.
inline Error refused_by_system(const std::exception& error) {
  return input_error(std::string("the system refused a request (") + error.what() + ")",
                     "Check its limits, or lower --threads");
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
