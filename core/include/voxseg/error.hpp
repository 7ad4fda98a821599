#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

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
  [[nodiscard]] int exit_code() const { return static_cast<int>(fault_); }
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
    std::replace(message.begin(), message.end(), '\0', '?');
    return message;
  }

  [[nodiscard]] const char* rest() const {
    return what() + (subject_size_ > 0 ? subject_size_ + 2 : 0);
  }

  Fault fault_;
  std::size_t subject_size_;
  std::size_t text_size_;
};

/// The caller asked for it.
class Stopped : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "stopped"; }
};

}  // namespace voxseg
