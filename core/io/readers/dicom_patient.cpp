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

/// Its runs of letters, or for an ID of letters and digits. An e that spells an umlaut is left out.
std::vector<std::string> words_in(const std::string& text, bool has_digits) {
  std::vector<std::string> words(1);
  for (const char c : text) {
    std::string& word = words.back();
    if (c == 'e' && (word.ends_with('a') || word.ends_with('o') || word.ends_with('u'))) continue;
    if ((c >= 'a' && c <= 'z') || c == kForeign || (has_digits && c >= '0' && c <= '9')) {
      word += c;
    } else if (!word.empty()) {
      words.emplace_back();
    }
  }
  return words;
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
  const std::vector<std::string> given = words_in(folded(text), false);
  std::string joined;
  std::string spaced;
  for (const std::string& word : words_in(folded(text), true)) {
    joined += word;
    spaced += word + ' ';
  }
  // The ID, and other IDs.
  for (const Tag tag : {0x00100020, 0x00101000}) {
    for (const std::string& id : words_in(folded(attributes.text(tag)), true)) {
      if (id.size() >= 2 && edits_to_find(id, spaced) == 0) return true;
    }
  }
  // The name, other names, the name at birth, and the mother's.
  for (const Tag tag : {0x00100010, 0x00101001, 0x00101005, 0x00101060}) {
    const std::string name = folded(attributes.text(tag));
    // The spellings of a name in another script are past counting.
    if (name.find('\x1B') != std::string::npos) return true;
    for (const std::string& part : words_in(name, false)) {
      const auto is_within = [&](const std::string& word) {
        return word.size() >= 3 && part.find(word) != std::string::npos;
      };
      if ((part.size() >= 2 || part == std::string{kForeign}) &&
          (edits_to_find(part, spaced) <= (part.size() - 1) / 4 ||
           edits_to_find(part.substr(0, 5), part.size() > 3 ? joined : spaced) == 0 ||
           std::ranges::any_of(given, is_within)))
        return true;
    }
  }
  return false;
}

}  // namespace voxseg::io::dicom
