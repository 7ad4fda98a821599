#include "core/io/text_file.hpp"

#include "core/io/byte_source.hpp"

namespace voxseg::io {

std::string read_text_file(const Path& path) {
  const Source source = open_contents(path);
  std::string text;
  for (std::string part; !(part = source->read_text(1 << 24)).empty();) text += part;
  if (text.starts_with("\xEF\xBB\xBF")) return text.erase(0, 3);
  if (!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF")) return text;
  const std::size_t low = text.front() == '\xFF' ? 0 : 1;
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  std::u16string wide;
  for (std::size_t i = 2; i + 1 < text.size(); i += 2)
    wide += static_cast<char16_t>(byte(i + low) | byte(i + 1 - low) << 8);
  try {
    // Paths convert between encodings, and need no locale or module for it.
    return Path(wide).string();
  } catch (const std::system_error&) {
    throw input_error("it begins like UTF-16 text, but is none", "Save it as UTF-8");
  }
}

}  // namespace voxseg::io
