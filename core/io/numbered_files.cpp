#include "core/io/numbered_files.hpp"

#include <fmt/printf.h>

#include <regex>

#include "core/io/byte_source.hpp"
#include "core/io/claims.hpp"

namespace voxseg::io {

std::vector<std::string> numbered_files(const std::string& pattern, long first, long last,
                                        long step) {
  const long claimed = step == 0 ? 0 : (last - first) / step + 1;
  const std::size_t count = checked_count(static_cast<double>(claimed), "data files");
  const Error no_pattern = damaged("its header's pattern for data files is not of the form name%d");
  // A width such as %999999999d would fill the memory.
  if (pattern.size() > 1024 || std::regex_search(pattern, std::regex("%[^a-zA-Z]*(\\*|[0-9]{4})")))
    throw Error(no_pattern);
  std::vector<std::string> names;
  try {
    for (long number = first; names.size() < count; number += step)
      names.push_back(fmt::sprintf(pattern, number));
  } catch (const fmt::format_error&) {
    throw Error(no_pattern);
  }
  return names;
}

std::optional<Path> with_number(const Path& pattern, std::size_t number) {
  const std::string& text = pattern.native();
  const std::size_t start = text.rfind('%');
  const std::size_t end = text.find_first_not_of("0123456789", start + 1);
  if (start == std::string::npos || end > start + 3 || text[end] != 'd') return std::nullopt;
  return text.substr(0, start) + fmt::sprintf(text.substr(start, end + 1 - start), number) +
         text.substr(end + 1);
}

std::vector<Path> files_matching(const Path& name) {
  std::error_code ignored;
  if (exists(name, ignored) || !with_number(name, 1)) return {name};
  std::vector<Path> files;
  for (std::optional<Path> next;
       (next = with_number(name, files.size() + 1)) && (files.empty() || exists(*next, ignored));)
    files.push_back(*next);
  return files;
}

Path pattern_of(const Path& path) {
  constexpr std::size_t kShortestHash = 16;
  const std::string name = path.filename();
  std::string pattern;
  for (std::size_t at = 0; at < name.size();) {
    std::size_t end = std::min(name.find_first_not_of("0123456789abcdefABCDEF-", at), name.size());
    if (end - at < kShortestHash)
      end = std::min(name.find_first_not_of("0123456789", at), name.size());
    pattern += end > at ? '#' : name[at];
    at = std::max(end, at + 1);
  }
  return path.parent_path() / pattern;
}

bool differ_as_channels(const Path& a, const Path& b) {
  const std::string name = a.filename();
  const std::string other = b.filename();
  const std::regex word("(.*[^a-z])?(c|ch|chan|channel|band|w|e|te|echo|contrast)[-_ ]?[0-9]*",
                        std::regex::icase);
  return std::regex_match(name.begin(), std::ranges::mismatch(name, other).in1, word);
}

std::vector<std::uint64_t> numbers_in(const Path& path) {
  std::vector<std::uint64_t> numbers;
  bool is_within = false;
  for (const char c : path.filename().string()) {
    const bool was_within = std::exchange(is_within, c >= '0' && c <= '9');
    if (is_within && !was_within) numbers.push_back(0);
    if (is_within) numbers.back() = 10 * numbers.back() + static_cast<std::uint64_t>(c - '0');
  }
  return numbers;
}

}  // namespace voxseg::io
