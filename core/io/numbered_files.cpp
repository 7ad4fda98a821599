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

}  // namespace voxseg::io
