#include "core/io/numbered_files.hpp"

#include <fmt/printf.h>

#include "core/io/byte_source.hpp"
#include "core/io/claims.hpp"

namespace voxseg::io {

std::vector<std::string> numbered_files(const std::string& pattern, long first, long last,
                                        long step) {
  const long claimed = step == 0 ? 0 : (last - first) / step + 1;
  const std::size_t count = checked_count(static_cast<double>(claimed), "data files");
  std::vector<std::string> names;
  try {
    for (long number = first; names.size() < count; number += step) {
      names.push_back(fmt::sprintf(pattern, number));
    }
  } catch (const fmt::format_error&) {
    throw damaged("its header's pattern for data files is not of the form name%d");
  }
  return names;
}

std::vector<std::filesystem::path> files_matching(const std::filesystem::path& name) {
  std::error_code ignored;
  const std::string& text = name.native();
  const std::size_t start = text.rfind('%');
  const std::size_t end = text.find_first_not_of("0123456789", start + 1);
  if (exists(name, ignored) || start == std::string::npos || end > start + 3 || text[end] != 'd')
    return {name};
  const auto numbered = [&](std::size_t number) -> std::filesystem::path {
    return text.substr(0, start) + fmt::sprintf(text.substr(start, end + 1 - start), number) +
           text.substr(end + 1);
  };
  std::vector<std::filesystem::path> files{numbered(1)};
  while (exists(numbered(files.size() + 1), ignored)) files.push_back(numbered(files.size() + 1));
  return files;
}

}  // namespace voxseg::io
