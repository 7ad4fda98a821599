#include "core/view/canvas.hpp"

#include <stb/stb_truetype.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <memory>

#include "core/io/formats.hpp"

asm(".pushsection .rodata\n.balign 16\nvoxseg_font:\n.incbin \"" VOXSEG_FONT "\"\n.popsection");
extern "C" [[gnu::visibility("hidden")]] const unsigned char voxseg_font[];  // NOLINT

namespace voxseg::view {

Canvas::Canvas(int width, int height, Colour background)
    : width_(width), height_(height), pixels_(static_cast<std::size_t>(width) * height) {
  fill({0, 0, width, height}, background);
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
    const std::unique_ptr<unsigned char, void (*)(unsigned char*)> cover(
        stbtt_GetCodepointBitmapSubpixel(&font, scale, scale, shift, 0, letter, &box.width,
                                         &box.height, &box.x, &box.y),
        [](unsigned char* own) { stbtt_FreeBitmap(own, nullptr); });
    for (int i = 0; cover && i < box.width * box.height; ++i) {
      blend(x + static_cast<int>(start) + box.x + i % box.width,
            y + kSize / 3 + box.y + i / box.width, colour, cover.get()[i] / 255.0);
    }
  }
}

std::string Canvas::png() const {
  return io::encode_rgb_png(
      static_cast<std::size_t>(width_),
      {reinterpret_cast<const char*>(pixels_.data()), pixels_.size() * sizeof(Colour)});
}

}  // namespace voxseg::view
