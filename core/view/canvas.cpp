#include "core/view/canvas.hpp"

#include <ft2build.h>
#include FT_FREETYPE_H

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <mutex>

#include "core/io/formats.hpp"

asm(".pushsection .rodata\n.balign 16\nvoxseg_font:\n.incbin \"" VOXSEG_FONT
    "\"\nvoxseg_font_end:\n.popsection");
extern "C" [[gnu::visibility("hidden")]] const unsigned char voxseg_font[];      // NOLINT
extern "C" [[gnu::visibility("hidden")]] const unsigned char voxseg_font_end[];  // NOLINT

namespace voxseg::view {
namespace {

/// The height of a line, in pixels.
constexpr int kFontSize = 16;
/// FreeType counts in these parts of a pixel.
constexpr FT_Pos kParts = 64;

/// The font is our own, so only memory can be lacking.
void check_font(FT_Error error) {
  if (error != 0) throw std::bad_alloc();
}

}  // namespace

struct Canvas::Font {
  Font() {
    FT_Library opened = nullptr;
    check_font(FT_Init_FreeType(&opened));
    library.reset(opened);
    check_font(FT_New_Memory_Face(opened, voxseg_font, voxseg_font_end - voxseg_font, 0, &face));
    FT_Size_RequestRec size{FT_SIZE_REQUEST_TYPE_REAL_DIM, 0, kFontSize * kParts, 0, 0};
    check_font(FT_Request_Size(face, &size));
  }

  /// It owns the face.
  std::unique_ptr<FT_LibraryRec_, decltype(&FT_Done_FreeType)> library{nullptr, FT_Done_FreeType};
  FT_Face face = nullptr;
  /// A face serves one thread at a time.
  std::mutex mutex;
};

Canvas::Canvas(int width, int height, Colour background)
    : font_(std::make_shared<Font>()),
      width_(width),
      height_(height),
      pixels_(static_cast<std::size_t>(width) * height) {
  fill({0, 0, width, height}, background);
}

void Canvas::put(int x, int y, std::span<const Colour> row) {
  const int left = std::max(x, 0);
  const int right = std::min(x + static_cast<int>(row.size()), width_);
  if (y >= 0 && y < height_ && left < right)
    std::copy_n(&row[left - x], right - left, &pixels_[y * width_ + left]);
}

void Canvas::fill(Area area, Colour colour, double opacity) {
  const int left = std::clamp(area.x, 0, width_);
  const int right = std::clamp(area.x + area.width, left, width_);
  const auto row = [&](std::ptrdiff_t y) { return pixels_.data() + y * width_; };
  const int top = std::max(area.y, 0);
  for (int y = top; y < std::min(area.y + area.height, height_); ++y) {
    if (opacity == 1 && y > top) {
      std::copy_n(row(top) + left, right - left, row(y) + left);
    } else {
      for (int x = left; x < right; ++x) blend(x, y, colour, opacity);
    }
  }
}

void Canvas::write(int x, int y, const std::string& text, Colour colour, Align align,
                   int most_width) {
  constexpr FT_Int32 kPlain = FT_LOAD_NO_HINTING | FT_LOAD_NO_BITMAP;
  const std::lock_guard lock(font_->mutex);
  FT_Face font = font_->face;
  const FT_GlyphSlotRec& glyph = *font->glyph;
  // Each letter, and where it starts.
  std::vector<std::pair<char32_t, FT_Pos>> letters;
  FT_Pos width = 0;
  for (const char32_t letter : std::filesystem::path(text).u32string()) {
    check_font(FT_Load_Char(font, letter, kPlain | FT_LOAD_IGNORE_TRANSFORM));
    if (width + glyph.advance.x > most_width * kParts) break;
    letters.emplace_back(letter, width);
    width += glyph.advance.x;
  }
  x -= static_cast<int>(width / kParts) * static_cast<int>(align) / 2;
  for (const auto& [letter, start] : letters) {
    FT_Vector shift{start, 0};
    FT_Set_Transform(font, nullptr, &shift);
    check_font(FT_Load_Char(font, letter, kPlain | FT_LOAD_RENDER));
    const FT_Bitmap& cover = glyph.bitmap;
    for (int row = 0; row < static_cast<int>(cover.rows); ++row) {
      for (int column = 0; column < static_cast<int>(cover.width); ++column) {
        blend(x + glyph.bitmap_left + column, y + kFontSize / 3 - glyph.bitmap_top + row, colour,
              cover.buffer[row * cover.pitch + column] / 255.0);
      }
    }
  }
}

std::string Canvas::png() const {
  return io::encode_rgb_png(
      static_cast<std::size_t>(width_),
      {reinterpret_cast<const char*>(pixels_.data()), pixels_.size() * sizeof(Colour)});
}

}  // namespace voxseg::view
