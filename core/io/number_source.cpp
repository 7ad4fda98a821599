#include <cstring>

#include "core/io/byte_source.hpp"
#include "core/io/number_text.hpp"

namespace voxseg::io {
namespace {

/// Gives whole doubles only.
class NumberSource final : public ByteSource {
 public:
  explicit NumberSource(Source text) : source_(std::move(text)) {}

  std::size_t read(std::span<char> into) override {
    std::size_t done = 0;
    for (; done + sizeof(double) <= into.size(); done += sizeof(double)) {
      const std::string word = next_word();
      if (word.empty()) break;
      const std::optional<double> value = parse_number(word);
      if (!value) throw damaged("it is damaged: its voxels are text, and one is not a number");
      std::memcpy(&into[done], &*value, sizeof(double));
    }
    return done;
  }

  [[nodiscard]] std::uint64_t most_left() const override {
    return (source_->most_left() + text_.size() - position_ + 1) / 2 * sizeof(double);
  }

 private:
  std::string next_word() {
    constexpr std::string_view kSeparators = " \t\r\n\v\f,";
    constexpr std::size_t kLongestWord = 512;
    std::string word;
    while (word.size() < kLongestWord) {
      if (position_ == text_.size()) {
        text_ = source_->read_text(1 << 16);
        position_ = 0;
        if (text_.empty()) break;
      }
      const char letter = text_[position_++];
      if (kSeparators.find(letter) == std::string_view::npos) {
        word += letter;
      } else if (!word.empty()) {
        break;
      }
    }
    return word;
  }

  Source source_;
  std::string text_;
  std::size_t position_ = 0;
};

}  // namespace

Source parse_numbers(Source text) {
  return std::make_unique<NumberSource>(std::move(text));
}

}  // namespace voxseg::io
