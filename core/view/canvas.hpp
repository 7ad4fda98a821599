#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/view/palette.hpp"

namespace voxseg::view {

/// In pixels, from the top left.
struct Area {
  int x;
  int y;
  int width;
  int height;
};

enum class Align { left, centre, right };

constexpr Colour kInk{225, 225, 225};
constexpr Colour kFaintInk{150, 150, 150};

inline Colour blended(Colour under, Colour over, double opacity) {
  const auto parts = static_cast<int>(256 * opacity);
  const auto mix = [&](std::size_t i) {
    return static_cast<std::uint8_t>((parts * over[i] + (256 - parts) * under[i]) / 256);
  };
  return {mix(0), mix(1), mix(2)};
}

/// A picture being drawn. What falls beyond it is left out.
class Canvas {
 public:
  Canvas(int width, int height, Colour background);

  void blend(int x, int y, Colour colour, double opacity = 1) {
    if (x < 0 || y < 0 || x >= width_ || y >= height_) return;
    Colour& pixel = pixels_[y * width_ + x];
    pixel = blended(pixel, colour, opacity);
  }
  void fill(Area area, Colour colour, double opacity = 1);
  /// UTF-8, with the middle of its line at `y`. It ends early rather than exceed `most_width`.
  void write(int x, int y, const std::string& text, Colour colour, Align align = Align::left,
             int most_width = 1 << 16);

  [[nodiscard]] std::string png() const;

 private:
  struct Font;

  /// Opening it takes longer than drawing a word.
  std::shared_ptr<Font> font_;
  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

}  // namespace voxseg::view
