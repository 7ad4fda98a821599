#include "core/io/seal.hpp"

#include <endian.h>
#include <zlib.h>

#include "core/base/parallel.hpp"
#include "core/io/compression.hpp"

namespace voxseg::io {
namespace {

constexpr std::size_t kSealWithin = 1024;
constexpr std::size_t kSealDigits = 32;
/// A seal's digest is that of the digests of such pieces, so that threads can share the work.
constexpr std::size_t kSealedPieceBytes = std::size_t{1} << 20;

std::string words_for(Content content) {
  return std::array{"voxseg result ", "voxseg scan ", "voxseg edited "}.at(
      static_cast<std::size_t>(content));
}

/// The start of a file, and the place of its seal's digits.
struct SealedHead {
  explicit SealedHead(std::string_view start) : head(start.substr(0, kSealWithin)) {
    for (const Content each : {Content::scan, Content::edited, Content::result}) {
      const std::size_t words = head.find(words_for(each));
      const std::size_t digits = words + words_for(each).size();
      if (words == std::string::npos ||
          head.find_first_not_of("0123456789abcdef", digits) < digits + kSealDigits ||
          digits + kSealDigits > head.size())
        continue;
      content = each;
      at = digits;
    }
  }
  explicit SealedHead(const Source& source) : SealedHead(source->read_text(kSealWithin)) {}

  /// There the seal ends a chunk, whose own checksum follows.
  [[nodiscard]] bool is_png() const {
    return head.starts_with("\x89PNG") && head.find("tEXt") < at;
  }

  [[nodiscard]] std::string digits() const { return head.substr(at, kSealDigits); }

  std::string head;
  Content content = Content::result;
  /// 0 if it has none.
  std::size_t at = 0;
};

/// The first piece counts without its seal's digits.
std::string digest_of_piece(std::string_view piece, bool is_first) {
  const SealedHead sealed(is_first ? piece : "");
  const std::size_t left_out = sealed.at == 0 ? 0 : kSealDigits + (sealed.is_png() ? 4 : 0);
  return Digest()
      .add(piece.substr(0, sealed.at))
      .add(piece.substr(std::min(sealed.at + left_out, piece.size())))
      .text();
}

std::string seal_digest(const Path& path) {
  Digest all;
  for (const std::string& part : map_pieces(file_size(path), kSealedPieceBytes, [&](Range piece) {
         const Source source = open_file(path);
         source->skip(piece.begin);
         return digest_of_piece(source->read_text(piece.size()), piece.begin == 0);
       }))
    all.add(part);
  return all.text();
}

/// Of the bytes as they are in `file`, which may be a copy of `path`.
std::optional<Seal> stored_seal(const Path& file, const Path& path) {
  const SealedHead sealed(open_file(file));
  if (sealed.at > 0) return {{sealed.content, sealed.digits() == seal_digest(file)}};
  std::error_code ignored;
  const Path beside = seal_beside(weakly_canonical(path, ignored));
  if (!exists(beside, ignored)) return std::nullopt;
  return {{Content::result,
           open_file(beside)->read_text(1 << 16).find(seal_digest(file)) != std::string::npos}};
}

/// The start of what a file in gzip holds, if it has a seal.
std::optional<SealedHead> packed_head(const Path& path) try {
  if (!is_gzip(open_file(path)->read_text(3))) return std::nullopt;
  const SealedHead sealed(open_contents(path));
  return sealed.at > 0 ? std::optional(sealed) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

bool has_intact_contents(const Path& path, const SealedHead& sealed) try {
  StreamSealer sealer;
  const Source source = open_contents(path);
  for (std::string part; !(part = source->read_text(kSealedPieceBytes)).empty();) sealer.add(part);
  return sealer.complete(sealed.head) == sealed.head;
} catch (const Error&) {
  return false;
}

/// A copy of a text that has CRLF line ends, with the line feeds that voxseg writes.
std::optional<MemoryFile> with_line_feeds(const Path& path) {
  // A table's heading is shorter than the one, and a result in text shorter than the other.
  constexpr std::size_t kFirstLineBytes = std::size_t{1} << 20;
  constexpr std::size_t kLongestTextBytes = std::size_t{1} << 30;
  const std::string head = open_file(path)->read_text(kFirstLineBytes);
  if (head.find('\0') != std::string::npos || head.find("\r\n") == std::string::npos)
    return std::nullopt;
  std::string text = open_file(path)->read_text(kLongestTextBytes);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') text[kept++] = text[i];
  }
  return MemoryFile(std::string_view(text).substr(0, kept));
}

}  // namespace

std::string blank_seal(Content content) {
  return words_for(content) + std::string(kSealDigits, '0');
}

std::string complete_seal(const Path& path, const Descriptor& file) {
  const SealedHead sealed(open_file(path));
  std::string digits = seal_digest(path);
  if (sealed.at == 0) return words_for(Content::result) + digits + "\n";
  if (sealed.is_png()) {
    const std::string chunk =
        sealed.head.substr(0, sealed.at).substr(sealed.head.find("tEXt")) + digits;
    const std::uint32_t sum = htobe32(static_cast<std::uint32_t>(
        crc32_z(0, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size())));
    digits.append(reinterpret_cast<const char*>(&sum), sizeof(sum));
  }
  if (pwrite(file.get(), digits.data(), digits.size(), static_cast<off_t>(sealed.at)) < 0)
    throw std::system_error(errno, std::system_category());
  return "";
}

void StreamSealer::add(std::string_view bytes) {
  const std::string_view closing = bytes.substr(0, kSealedPieceBytes - open_piece_.size());
  open_piece_ += closing;
  bytes.remove_prefix(closing.size());
  if (open_piece_.size() < kSealedPieceBytes) return;
  digest_.add(digest_of_piece(open_piece_, std::exchange(is_first_piece_, false)));
  const std::size_t whole = bytes.size() - bytes.size() % kSealedPieceBytes;
  for (const std::string& part : map_pieces(whole, kSealedPieceBytes, [&](Range piece) {
         return digest_of_piece(bytes.substr(piece.begin, piece.size()), false);
       }))
    digest_.add(part);
  open_piece_ = bytes.substr(whole);
}

std::string StreamSealer::complete(std::string head) {
  if (!open_piece_.empty()) digest_.add(digest_of_piece(open_piece_, is_first_piece_));
  return head.replace(SealedHead(head).at, kSealDigits, digest_.text());
}

Path seal_beside(const Path& path) {
  return path.parent_path() / ("." + path.filename().string() + ".voxseg");
}

std::optional<Seal> read_seal(const Path& path) {
  const std::optional<Seal> stored = stored_seal(path, path);
  // The comment of our own gzip seals the packed bytes, which spares inflating them.
  const bool is_own_gzip = open_file(path)->read_text(kGzipWithComment.size()) == kGzipWithComment;
  if (stored && (stored->is_intact || is_own_gzip)) return stored;
  if (const auto packed = packed_head(path))
    return {{packed->content, has_intact_contents(path, *packed)}};
  const std::optional<MemoryFile> text = with_line_feeds(path);
  return text ? stored_seal(text->path(), path) : stored;
}

std::string digest_of_result(const Path& path) {
  if (const auto packed = packed_head(path)) {
    if (const auto seal = read_seal(path); seal && seal->is_intact) return packed->digits();
  }
  const std::optional<MemoryFile> text = with_line_feeds(path);
  return digest_of_files({text ? text->path() : path});
}

std::string listed_tables(const Path& path) {
  const SealedHead sealed(open_file(path));
  if (sealed.at == 0) return "";
  const std::string rest = sealed.head.substr(sealed.at + kSealDigits);
  if (!rest.starts_with(kTablesMark)) return "";
  return rest.substr(0, rest.find('\n')).substr(kTablesMark.size());
}

}  // namespace voxseg::io
