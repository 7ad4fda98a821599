#include <fmt/core.h>
#include <gdcmPixmapReader.h>

#include <algorithm>
#include <istream>
#include <utility>

#include "core/io/byte_source.hpp"
#include "core/io/dicom/document.hpp"
#include "core/io/dicom/file.hpp"
#include "core/io/worker.hpp"

namespace voxseg::io::dicom {
namespace {

/// Keeps the `stored_bits` above `shift`, and extends their sign. The rest may hold an overlay.
void isolate_stored_bits(std::string& pixels, const PixelFormat& format, unsigned shift) {
  if (format.stored_bits == format.allocated_bits) return;
  const std::uint32_t mask = (1U << format.stored_bits) - 1;
  const std::uint32_t sign = format.has_sign ? 1U << (format.stored_bits - 1) : 0;
  with_type(integer_type(format.allocated_bits / 8, false), [&]<class Word>(Word) {
    if constexpr (std::is_unsigned_v<Word>) {
      for (Word& word :
           std::span(reinterpret_cast<Word*>(pixels.data()), pixels.size() / sizeof(Word))) {
        word = static_cast<Word>((((word >> shift) & mask) ^ sign) - sign);
      }
    }
  });
}

std::string plain_pixels(const Document& document, const PixelFormat& format) {
  std::string pixels(document.attributes().bytes(kPixelData));
  // Writers pad. More pixels than the header claims mean that its rows or columns are wrong.
  if (pixels.size() < format.bytes() ||
      pixels.find_first_not_of('\0', format.bytes() + 8) != std::string::npos) {
    throw damaged(
        fmt::format("it is damaged: its header claims {} bytes of pixels, and it holds {}",
                    format.bytes(), pixels.size()));
  }
  pixels.resize(format.bytes());
  // GDCM has swapped the bytes of each 16-bit word, which is half of what a wider pixel needs.
  if (format.allocated_bits == 32 &&
      document.syntax() == gdcm::TransferSyntax::ExplicitVRBigEndian) {
    for (std::size_t i = 0; i < pixels.size(); i += 4) {
      std::rotate(&pixels[i], &pixels[i + 2], &pixels[i] + 4);
    }
  }
  const bool is_shifted =
      format.high_bit >= format.stored_bits && format.high_bit < format.allocated_bits;
  isolate_stored_bits(pixels, format, is_shifted ? format.high_bit + 1 - format.stored_bits : 0);
  return pixels;
}

/// JPEG, JPEG-LS and JPEG 2000 streams all end in one marker, which padding may follow.
bool has_end_marker(std::string_view fragment) {
  fragment = fragment.substr(0, fragment.find_last_not_of('\0') + 1);
  return fragment.substr(fragment.size() - std::min<std::size_t>(fragment.size(), 8))
             .find("\xFF\xD9") != std::string_view::npos;
}

/// Decoders go on past the end of a stream without a word.
void require_whole_streams(const Document& document, const PixelFormat& format) {
  using namespace std::string_view_literals;
  const std::string_view parsed(document.contents().data(), document.rest().data());
  const auto fragments = document.attributes().fragments(kPixelData);
  const auto streams = document.syntax() == gdcm::TransferSyntax::RLELossless
                           ? std::ssize(fragments)
                           : std::ranges::count_if(fragments, has_end_marker);
  if (!parsed.ends_with("\xFE\xFF\xDD\xE0\0\0\0\0"sv) || std::cmp_less(streams, format.frames)) {
    throw damaged("it is cut short: its compressed pixels stop before their end");
  }
}

std::string decompressed_pixels(const Document& document, const PixelFormat& format) {
  require_whole_streams(document, format);
  limit_request(static_cast<double>(document.contents().size() + format.bytes()));
  WatchedBytes bytes(document.contents());
  std::istream stream(&bytes);
  gdcm::PixmapReader reader;
  reader.SetStream(stream);
  const gdcm::Pixmap& pixmap = reader.GetPixmap();
  std::string pixels(format.bytes(), '\0');
  const auto has_claimed_size = [&] {
    return pixmap.GetColumns() == format.columns && pixmap.GetRows() == format.rows &&
           pixmap.GetBufferLength() == pixels.size();
  };
  if (!reader.Read() || !has_claimed_size() || !pixmap.GetBuffer(pixels.data()) ||
      !has_claimed_size() || decoder_made_up_pixels()) {
    throw damaged("it is damaged: its compressed pixels do not decode to the image that it claims");
  }
  isolate_stored_bits(pixels, format, 0);
  return pixels;
}

}  // namespace

std::string decode(const Path& path) {
  const Document document(path, Document::Part::whole);
  const PixelFormat format(document.attributes());
  if (!document.syntax().IsEncapsulated()) return plain_pixels(document, format);
  return decompressed_pixels(document, format);
}

}  // namespace voxseg::io::dicom
