// A seal shows that a file is voxseg's own, and unedited: "voxseg result" and a digest of all the
// file's other bytes, within its first KiB. A table has no place for one, and has it in a hidden
// file beside it.
#pragma once

#include <optional>
#include <string>

#include "core/io/descriptor.hpp"

namespace voxseg::io {

/// A scan, such as a phantom, is likely to be an input later, so a result does not replace it.
/// Nothing replaces labels that a program has edited and saved.
enum class Content { result, scan, edited };

/// For `complete_seal` to fill in.
std::string blank_seal(Content content = Content::result);

/// Returns "", or for a file without a blank seal, the text of the file beside it.
std::string complete_seal(const Path& path, const Descriptor& file);

Path seal_beside(const Path& path);

struct Seal {
  Content content;
  bool is_intact;
};

std::optional<Seal> read_seal(const Path& path);

}  // namespace voxseg::io
