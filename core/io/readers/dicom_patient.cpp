#include "core/io/readers/dicom_patient.hpp"

#include <algorithm>

#include "core/base/lower_case.hpp"

namespace voxseg::io::dicom {
namespace {

/// Stands for a run of letters beyond ASCII, in whatever character set.
constexpr char kForeign = '\x7F';

std::string folded(std::string_view text) {
  std::string plain;
  for (const char c : lower_case(std::string(text.substr(0, 4096)))) {
    const bool is_foreign = static_cast<unsigned char>(c) >= kForeign || c == '?';
    if (!is_foreign || !plain.ends_with(kForeign)) plain += is_foreign ? kForeign : c;
  }
  return plain;
}

/// The fewest edits that make `word` a part of `text`. A foreign run may be spelt in two letters.
std::size_t edits_to_find(std::string_view word, std::string_view text) {
  std::vector<std::size_t> edits(text.size() + 1);
  for (const char letter : word) {
    const std::vector<std::size_t> before = edits;
    ++edits[0];
    for (std::size_t i = 1; i < edits.size(); ++i) {
      const bool is_foreign = letter == kForeign || text[i - 1] == kForeign;
      edits[i] = std::min({before[i - 1] + (is_foreign || letter == text[i - 1] ? 0 : 1),
                           before[i] + (text[i - 1] == kForeign ? 0 : 1), edits[i - 1] + 1,
                           letter == kForeign && i > 1 ? before[i - 2] : SIZE_MAX});
    }
  }
  return std::ranges::min(edits);
}

}  // namespace

bool may_name_patient(std::string_view text, const Attributes& attributes) {
  const std::string plain = folded(text);
  // The name, the ID, other IDs and names, the name at birth, and the mother's.
  for (const Tag tag : {0x00100010, 0x00100020, 0x00101000, 0x00101001, 0x00101005, 0x00101060}) {
    const std::string words = folded(attributes.text(tag));
    // The spellings of a name in another script are past counting.
    if (words.find('\x1B') != std::string::npos) return true;
    for (std::size_t start = 0, end = 0; start < words.size(); start = end + 1) {
      end = std::min(words.find_first_of("^=,. _-'/\\", start), words.size());
      const std::string word = words.substr(start, end - start);
      const bool is_name = tag != 0x00100020 && tag != 0x00101000;
      if ((word.size() >= 2 || word == std::string{kForeign}) &&
          (edits_to_find(word, plain) <= (is_name ? (word.size() - 1) / 4 : 0) ||
           (is_name && edits_to_find(word.substr(0, 5), plain) == 0)))
        return true;
    }
  }
  return false;
}

}  // namespace voxseg::io::dicom
