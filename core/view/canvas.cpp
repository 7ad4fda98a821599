#include "core/view/canvas.hpp"

#include <stb/stb_truetype.h>

#include <cmath>
#include <filesystem>

#include "core/io/formats.hpp"

asm(".pushsection .rodata\n.balign 16\nvoxseg_font:\n.incbin \"" VOXSEG_FONT "\"\n.popsection");
extern "C" [[gnu::visibility("hidden")]] const unsigned char voxseg_font[];  // NOLINT

namespace voxseg::view {

Canvas::Canvas(int width, int height, Colour background)
    : width_(width),
      height_(height),
      pixels_(static_cast<std::size_t>(width) * height, background) {}

void Canvas::blend(int x, int y, Colour colour, double opacity) {
  if (x < 0 || y < 0 || x >= width_ || y >= height_) return;
  Colour& pixel = pixels_[y * width_ + x];
  const auto parts = static_cast<int>(256 * opacity);
  for (std::size_t i = 0; i < pixel.size(); ++i)
    pixel[i] = static_cast<std::uint8_t>((parts * colour[i] + (256 - parts) * pixel[i]) / 256);
}

void Canvas::fill(Area area, Colour colour, double opacity) {
  for (int y = area.y; y < area.y + area.height; ++y) {
    for (int x = area.x; x < area.x + area.width; ++x) blend(x, y, colour, opacity);
  }
}

void Canvas::write(int x, int y, const std::string& text, Colour colour, Align align,
                   int most_width) {
  constexpr int kSize = 16;
  stbtt_fontinfo font{};
  stbtt_InitFont(&font, voxseg_font, 0);
  const float scale = stbtt_ScaleForPixelHeight(&font, kSize);
  // Each letter, and where it starts.
  std::vector<std::pair<int, float>> letters;
  float width = 0;
  for (const char32_t letter : std::filesystem::path(text).u32string()) {
    int advance = 0;
    stbtt_GetCodepointHMetrics(&font, static_cast<int>(letter), &advance, nullptr);
    if (width + scale * static_cast<float>(advance) > static_cast<float>(most_width)) break;
    letters.emplace_back(letter, width);
    width += scale * static_cast<float>(advance);
  }
  x -= static_cast<int>(width) * static_cast<int>(align) / 2;
  for (const auto& [letter, start] : letters) {
    const float shift = start - std::floor(start);
    Area box{};
    stbtt_GetCodepointBitmapBoxSubpixel(&font, letter, scale, scale, shift, 0, &box.x, &box.y,
                                        nullptr, nullptr);
    constexpr int kRoom = 2 * kSize;
    std::array<unsigned char, std::size_t{kRoom} * kRoom> cover{};
    stbtt_MakeCodepointBitmapSubpixel(&font, cover.data(), kRoom, kRoom, kRoom, scale, scale, shift,
                                      0, letter);
    for (int i = 0; i < kRoom * kRoom; ++i) {
      if (cover[i] == 0) continue;
      blend(x + static_cast<int>(start) + box.x + i % kRoom, y + kSize / 3 + box.y + i / kRoom,
            colour, cover[i] / 255.0);
    }
  }
}

std::string Canvas::png() const {
  return io::encode_rgb_png(
      static_cast<std::size_t>(width_),
      {reinterpret_cast<const char*>(pixels_.data()), pixels_.size() * sizeof(Colour)});
}

}  // namespace voxseg::view
