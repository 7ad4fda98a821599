// A seal shows that a file is voxseg's own, and unedited: "voxseg result" and a digest of all the
// file's other bytes, within its first KiB. It outlasts gzip and git's CRLF line ends. A table has
// no place for one: it has it in a hidden file beside it, and its run's report or page lists it.
#pragma once

#include <optional>
#include <string>

#include "core/base/digest.hpp"
#include "core/io/descriptor.hpp"

namespace voxseg::io {

/// A scan, such as a phantom, is likely to be an input later, so a result does not replace it.
/// Nothing replaces labels that a program has edited and saved.
enum class Content { result, scan, edited };

/// For `complete_seal` to fill in.
std::string blank_seal(Content content = Content::result);

/// Returns "", or for a file without a blank seal, the text of the file beside it.
std::string complete_seal(const Path& path, const Descriptor& file);

/// The same for contents that pass by in parts, as on their way into gzip.
class StreamSealer {
 public:
  void add(std::string_view bytes);
  /// Ends the contents. Returns `head`, with which they began, with its seal filled in.
  std::string complete(std::string head);

 private:
  Digest digest_;
  std::string open_piece_;
  bool is_first_piece_ = true;
};

Path seal_beside(const Path& path);

struct Seal {
  Content content;
  bool is_intact;
};

std::optional<Seal> read_seal(const Path& path);

/// A digest for records, which stays the same when a result is packed anew or gets CRLF line ends.
/// For a file that a release wrote, it is the one that the release recorded.
std::string digest_of_result(const Path& path);

/// On the line of a seal, it is followed by the `digest_of_result` of each table of that run.
constexpr std::string_view kTablesMark = "; tables";

/// Those digests, or "".
std::string listed_tables(const Path& path);

}  // namespace voxseg::io
