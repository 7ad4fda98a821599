#include "core/base/strided_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"

namespace voxseg {
namespace {

/// A stride or a count that the compiler knows lets it vectorise the loop.
template <class T, class Count>
void copy_run(const T* __restrict from, std::ptrdiff_t stride, Count count, T* __restrict into) {
  const auto copy_by = [&](auto step) {
    for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(count); ++i)
      into[i] = from[i * step];
  };
  if (stride == 1) return copy_by(std::integral_constant<std::ptrdiff_t, 1>());
  stride == -1 ? copy_by(std::integral_constant<std::ptrdiff_t, -1>()) : copy_by(stride);
}

/// A square that fits the first cache, and whose rows fill whole lines of it.
template <class T>
class Tile {
 public:
  static constexpr std::size_t kSide = std::min<std::size_t>(64, 256 / sizeof(T));

  /// Row i of `from` becomes column i of `into`.
  template <class Count>
  void transpose(const T* from, std::ptrdiff_t row_stride, std::ptrdiff_t stride, Count rows,
                 Count columns, T* into, std::size_t pitch) {
    T* own = cells_[0].data();
    T* other = cells_[1].data();
    for (std::size_t i = 0; i < rows; ++i, from += row_stride)
      copy_run(from, stride, columns, own + i * kSide);
    for (std::size_t bit = 1; bit < kSide; bit *= 2) {
      shuffle(own, other);
      std::swap(own, other);
    }
    for (std::size_t i = 0; i < columns; ++i) copy_run(own + i * kSide, 1, rows, into + i * pitch);
  }

 private:
  /// The perfect shuffle rotates an index by one bit, so enough of them swap row and column.
  static void shuffle(const T* __restrict from, T* __restrict into) {
    constexpr std::size_t kHalf = kSide * kSide / 2;
    for (std::size_t i = 0; i < kHalf; ++i) {
      into[2 * i] = from[i];
      into[2 * i + 1] = from[kHalf + i];
    }
  }

  alignas(64) std::array<std::array<T, kSide * kSide>, 2> cells_{};
};

std::ptrdiff_t offset_of(std::size_t index, std::ptrdiff_t stride) {
  return static_cast<std::ptrdiff_t>(index) * stride;
}

template <class T>
void copy_rows(const T* first, const Strides& strides, const Extent& extent, T* into) {
  for_pieces(extent.rows(), divide_up(kVoxelsPerPiece, extent.x), [&](Range rows) {
    cpu::run_with_fastest([&] {
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        copy_run(
            first + offset_of(row % extent.y, strides[1]) + offset_of(row / extent.y, strides[2]),
            strides[0], extent.x, into + row * extent.x);
      }
    });
  });
}

/// For a source in which the axis `fastest`, y or z, has the least stride.
template <class T>
void copy_tiles(const T* first, const Strides& strides, const Extent& extent, std::size_t fastest,
                T* into) {
  constexpr std::integral_constant<std::size_t, Tile<T>::kSide> kSide;
  const std::size_t other = 3 - fastest;
  const std::array<std::size_t, 3> sizes = extent.axes();
  const std::array<std::size_t, 3> pitches{1, extent.x, extent.x * extent.y};
  const std::size_t bands = divide_up(sizes[fastest], kSide);
  for_pieces(bands * sizes[other], divide_up(kVoxelsPerPiece, kSide * extent.x), [&](Range piece) {
    cpu::run_with_fastest([&] {
      Tile<T> tile;
      for (std::size_t x = 0; x < extent.x; x += kSide) {
        for (std::size_t i = piece.begin; i < piece.end; ++i) {
          const std::size_t start = i % bands * kSide;
          const auto transpose = [&](auto rows, auto columns) {
            tile.transpose(first + offset_of(x, strides[0]) + offset_of(start, strides[fastest]) +
                               offset_of(i / bands, strides[other]),
                           strides[0], strides[fastest], rows, columns,
                           into + x + start * pitches[fastest] + i / bands * pitches[other],
                           pitches[fastest]);
          };
          const std::size_t rows = std::min<std::size_t>(kSide, extent.x - x);
          const std::size_t columns = std::min<std::size_t>(kSide, sizes[fastest] - start);
          std::min(rows, columns) == kSide ? transpose(kSide, kSide) : transpose(rows, columns);
        }
      }
    });
  });
}

}  // namespace

void copy_strided(const void* first, std::size_t voxel_bytes, const Strides& strides,
                  const Extent& extent, void* into) {
  std::size_t fastest = 0;
  for (std::size_t axis = 1; axis < 3; ++axis) {
    if (extent.axes()[axis] > 1 && std::abs(strides[axis]) < std::abs(strides[fastest]))
      fastest = axis;
  }
  const auto copy_as = [&]<class T>(T /*type*/) {
    const auto* from = static_cast<const T*>(first);
    fastest == 0 ? copy_rows(from, strides, extent, static_cast<T*>(into))
                 : copy_tiles(from, strides, extent, fastest, static_cast<T*>(into));
  };
  if (voxel_bytes == 1) return copy_as(std::uint8_t{});
  if (voxel_bytes == 2) return copy_as(std::uint16_t{});
  voxel_bytes == 4 ? copy_as(std::uint32_t{}) : copy_as(std::uint64_t{});
}

}  // namespace voxseg
