#include "core/io/seal.hpp"

#include <endian.h>
#include <zlib.h>

#include "core/base/digest.hpp"
#include "core/base/parallel.hpp"
#include "core/io/byte_source.hpp"

namespace voxseg::io {
namespace {

constexpr std::size_t kSealWithin = 1024;
constexpr std::size_t kSealDigits = 32;

std::string words_for(Content content) {
  return std::array{"voxseg result ", "voxseg scan ", "voxseg edited "}.at(
      static_cast<std::size_t>(content));
}

/// The start of a file, and the place of its seal's digits.
struct SealedFile {
  explicit SealedFile(const Path& file)
      : path(file), head(open_file(file)->read_text(kSealWithin)) {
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

  /// There the seal ends a chunk, whose own checksum follows.
  [[nodiscard]] bool is_png() const {
    return head.starts_with("\x89PNG") && head.find("tEXt") < at;
  }

  [[nodiscard]] std::string digest() const {
    Digest all;
    for (const std::string& part : map_pieces(file_size(path), 1 << 20, [&](Range piece) {
           const Source source = open_file(path);
           source->skip(piece.begin);
           std::string bytes = source->read_text(piece.size());
           if (at > 0 && piece.begin == 0) bytes.erase(at, kSealDigits + (is_png() ? 4 : 0));
           return Digest().add(bytes).text();
         }))
      all.add(part);
    return all.text();
  }

  Path path;
  std::string head;
  Content content = Content::result;
  /// 0 if it has none.
  std::size_t at = 0;
};

}  // namespace

std::string blank_seal(Content content) {
  return words_for(content) + std::string(kSealDigits, '0');
}

std::string complete_seal(const Path& path, const Descriptor& file) {
  const SealedFile sealed(path);
  std::string digits = sealed.digest();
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

Path seal_beside(const Path& path) {
  return path.parent_path() / ("." + path.filename().string() + ".voxseg");
}

std::optional<Seal> read_seal(const Path& path) {
  const SealedFile sealed(path);
  if (sealed.at > 0)
    return {{sealed.content, sealed.head.substr(sealed.at, kSealDigits) == sealed.digest()}};
  const Path beside = seal_beside(weakly_canonical(path));
  if (std::error_code ignored; !exists(beside, ignored)) return std::nullopt;
  return {{Content::result,
           open_file(beside)->read_text(1 << 16).find(sealed.digest()) != std::string::npos}};
}

}  // namespace voxseg::io
