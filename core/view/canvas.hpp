#pragma once

#include <memory>
#include <span>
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

/// A colour that covers others in part.
class Tint {
 public:
  Tint(Colour colour, double opacity) : under_parts_(kParts - static_cast<int>(kParts * opacity)) {
    for (std::size_t i = 0; i < own_.size(); ++i) own_[i] = (kParts - under_parts_) * colour[i];
  }

  [[nodiscard]] Colour over(Colour under) const {
    const auto mix = [&](std::size_t i) {
      return static_cast<std::uint8_t>((own_[i] + under_parts_ * under[i]) / kParts);
    };
    return {mix(0), mix(1), mix(2)};
  }

 private:
  static constexpr unsigned kParts = 256;

  unsigned under_parts_;
  std::array<unsigned, 3> own_{};
};

/// A picture being drawn. What falls beyond it is left out.
class Canvas {
 public:
  Canvas(int width, int height, Colour background);

  void blend(int x, int y, Colour colour, double opacity) {
    if (x < 0 || y < 0 || x >= width_ || y >= height_) return;
    Colour& pixel = pixels_[y * width_ + x];
    pixel = Tint(colour, opacity).over(pixel);
  }
  /// A row of pixels, from there to the right.
  void put(int x, int y, std::span<const Colour> row);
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
