#include "core/measure/surface/net.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <numeric>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/base/vector_pieces.hpp"

namespace voxseg::surface {
namespace {

using Word = std::uint64_t;
constexpr std::size_t kWordBits = 64;

/// A bit for each node, which is set inside. Words without a surface are passed over whole.
class NodeBits {
 public:
  NodeBits(const Net& net, std::span<const Label> labels, Label inside)
      : nodes_{net.extent.x + 4, net.extent.y + 4, net.extent.z + 4},
        row_words_(divide_up(nodes_.x, kWordBits)),
        // Zeros follow, so that every node has a next one along each axis.
        words_((nodes_.rows() + nodes_.y + 2) * row_words_) {
    for_pieces(nodes_.rows(), rows_in_a_piece(), [&](Range rows) {
      std::vector<std::uint8_t> flags(row_words_ * kWordBits);
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        const auto [x, y, z] = node_at(0, row);
        if (is_outermost(1, y) || is_outermost(2, z)) continue;
        const std::size_t width = net.extent.x;
        std::ranges::transform(
            labels.subspan((net.voxel_at(2, z) * net.extent.y + net.voxel_at(1, y)) * width, width),
            &flags[kFirstNode], [inside](Label label) { return label == inside ? 1 : 0; });
        flags[kFirstNode - 1] = flags[kFirstNode];
        flags[kFirstNode + width] = flags[kFirstNode + width - 1];
        for (std::size_t i = 0; i < row_words_; ++i)
          words_[row * row_words_ + i] = packed(&flags[i * kWordBits]);
      }
    });
  }

  [[nodiscard]] const Extent& nodes() const { return nodes_; }
  template <class Body>
  void for_rows(const Body& body) const {
    for_vector_pieces(nodes_.rows(), rows_in_a_piece(), body);
  }

  [[nodiscard]] std::array<std::uint32_t, 3> node_at(std::size_t x, std::size_t row) const {
    return {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(row % nodes_.y),
            static_cast<std::uint32_t>(row / nodes_.y)};
  }
  [[nodiscard]] bool is_outermost(std::size_t axis, std::size_t node) const {
    return node == 0 || node + 1 == nodes_.axes()[axis];
  }
  /// Whether the step from this node to the next touches the outermost layer.
  [[nodiscard]] bool is_outer_step(std::size_t axis, std::size_t node) const {
    return node == 0 || node + 2 == nodes_.axes()[axis];
  }

  /// The row of a cube's corner, from that of its first.
  [[nodiscard]] std::size_t row_of(unsigned corner, std::size_t row) const {
    return row + (corner >> 1 & 1) + (corner >> 2) * nodes_.y;
  }

  /// Calls `visit(x, corners that are inside)` for each cube of the row that the surface crosses.
  template <class Visit>
  void for_cubes(std::size_t row, const Visit& visit) const {
    std::array<const Word*, 4> rows{};
    for (unsigned k = 0; k < 4; ++k) rows[k] = &words_[row_of(2 * k, row) * row_words_];
    for (std::size_t i = 0; i < row_words_; ++i) {
      Word mixed = 0;
      for (const Word* own : rows) mixed |= (own[i] ^ rows[0][i]) | changes_along(own + i);
      for (; mixed != 0; mixed &= mixed - 1) {
        const std::size_t x = i * kWordBits + static_cast<std::size_t>(std::countr_zero(mixed));
        unsigned inside = 0;
        for (unsigned k = 0; k < 4; ++k) inside |= pair_at(rows[k], x) << 2 * k;
        visit(x, inside);
      }
    }
  }

  /// Calls `visit(first x, a word for each axis)` along the row. A bit is set where the edge from
  /// its node has a vertex.
  template <class Visit>
  void for_edges(std::size_t row, const Visit& visit) const {
    for (std::size_t i = 0; i < row_words_; ++i) {
      const Word* own = &words_[row * row_words_ + i];
      visit(i * kWordBits, std::array{changes_along(own), own[0] ^ own[row_words_],
                                      own[0] ^ own[nodes_.y * row_words_]});
    }
  }

  [[nodiscard]] bool is_inside(std::size_t x, std::size_t row) const {
    return pair_at(&words_[row * row_words_], x) % 2 == 1;
  }

 private:
  [[nodiscard]] std::size_t rows_in_a_piece() const { return divide_up(kVoxelsPerPiece, nodes_.x); }

  /// The nodes that differ from the next along x.
  static Word changes_along(const Word* word) {
    return word[0] ^ (word[0] >> 1 | word[1] << (kWordBits - 1));
  }

  /// The bits of a node and of the next.
  static unsigned pair_at(const Word* row, std::size_t x) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, reinterpret_cast<const char*>(row) + x / 8, sizeof(bits));
    return bits >> x % 8 & 3U;
  }

  /// From 64 bytes that are 0 or 1.
  static Word packed(const std::uint8_t* flags) {
    // The product has each byte's lowest bit in its top byte.
    constexpr Word kGather = 0x0102040810204080;
    Word bits = 0;
    for (std::size_t i = 0; i < kWordBits; i += 8) {
      Word eight = 0;
      std::memcpy(&eight, flags + i, sizeof(eight));
      bits |= eight * kGather >> 56 << i;
    }
    return bits;
  }

  Extent nodes_;
  std::size_t row_words_;
  std::vector<Word> words_;
};

/// The first vertex and the first face of each row, and their numbers in all.
struct RowStarts {
  std::vector<std::size_t> vertices;
  std::vector<std::size_t> faces;
};

RowStarts count_rows(const NodeBits& bits) {
  const std::size_t rows = bits.row_of(7, bits.nodes().rows()) + 1;
  RowStarts starts{std::vector<std::size_t>(rows), std::vector<std::size_t>(rows)};
  const auto& cases = cube_cases();
  bits.for_rows([&](Range some) {
    for (std::size_t row = some.begin; row < some.end; ++row) {
      std::size_t vertices = 0;
      bits.for_edges(row, [&](std::size_t /*first*/, const std::array<Word, 3>& crossed) {
        for (const Word word : crossed) vertices += std::popcount(word);
      });
      std::size_t faces = 0;
      bits.for_cubes(row, [&](std::size_t /*x*/, unsigned inside) {
        faces += cases[inside].triangles.size();
      });
      starts.vertices[row] = vertices;
      starts.faces[row] = faces;
    }
  });
  for (auto* counts : {&starts.vertices, &starts.faces})
    std::exclusive_scan(counts->begin(), counts->end(), counts->begin(), std::size_t{0});
  return starts;
}

void check_size(const RowStarts& starts) {
  // The net, the smoothing, the shells and the mesh together.
  constexpr std::size_t kVertexBytes = 120;
  // The formats have signed indices of 32 bits.
  if (starts.faces.back() <= INT32_MAX &&
      static_cast<double>(starts.vertices.back() * kVertexBytes) <= memory_limit())
    return;
  throw input_error(
      fmt::format("a class's surface has {} triangles, which are too many", starts.faces.back()),
      "Remove specks with --denoise or --min-component, crop the volume, or leave out --mesh");
}

/// In the order of their rows, their x and their axes.
Buffer<Crossing> list_crossings(const NodeBits& bits, const RowStarts& starts) {
  Buffer<Crossing> crossings(starts.vertices.back());
  bits.for_rows([&](Range rows) {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      Crossing* next = crossings.data() + starts.vertices[row];
      auto node = bits.node_at(0, row);
      const std::array is_outer{false, bits.is_outer_step(1, node[1]),
                                bits.is_outer_step(2, node[2])};
      bits.for_edges(row, [&](std::size_t first, const std::array<Word, 3>& crossed) {
        // Each vertex finds its place by counting, as branches on the axes could not be foreseen.
        for (std::uint8_t axis = 0; axis < 3; ++axis) {
          for (Word left = crossed[axis]; left != 0; left &= left - 1) {
            const Word own = left & -left;
            int place = 0;
            for (unsigned other = 0; other < 3; ++other)
              place += std::popcount(crossed[other] & (other < axis ? 2 * own - 1 : own - 1));
            const std::size_t x = first + static_cast<std::size_t>(std::countr_zero(left));
            next[place] = {{static_cast<std::uint32_t>(x), node[1], node[2]},
                           axis,
                           static_cast<std::int8_t>(bits.is_inside(x, row) ? 1 : -1),
                           axis == 0 ? bits.is_outer_step(0, x) : is_outer[axis]};
          }
        }
        for (const Word word : crossed) next += std::popcount(word);
      });
    }
  });
  return crossings;
}

/// Each segment is walked once in either direction, so no two cubes write to the same place.
/// `numbers` has room for the vertices on the edges of the cubes' four rows of nodes.
void join_row(const NodeBits& bits, const RowStarts& starts, std::size_t row,
              std::span<std::uint32_t> numbers, Net& net) {
  const auto numbers_at = [&](unsigned k, std::size_t x) {
    return &numbers[k * (numbers.size() / 4) + 3 * x];
  };
  for (unsigned k = 0; k < 4; ++k) {
    const std::size_t own = bits.row_of(2 * k, row);
    for (std::size_t i = starts.vertices[own]; i < starts.vertices[own + 1]; ++i)
      numbers_at(k, net.crossings[i].node[0])[net.crossings[i].axis] =
          static_cast<std::uint32_t>(i);
  }
  const auto& cases = cube_cases();
  const auto node = bits.node_at(0, row);
  const bool is_outer_row = bits.is_outer_step(1, node[1]) || bits.is_outer_step(2, node[2]);
  Mesh::Face* face = &net.faces[starts.faces[row]];
  bits.for_cubes(row, [&, links = net.links.data(), deficits = net.deficits.data()](
                          std::size_t x, unsigned inside) {
    std::array<std::uint32_t, kCubeEdgeNumbers> on_edge;
    for (unsigned k = 0; k < 4; ++k)
      std::memcpy(&on_edge[cube_edge(2 * k, 0)], numbers_at(k, x), sizeof(on_edge) / 4);
    const bool is_squeezed = is_outer_row || bits.is_outer_step(0, x);
    for (const Segment& segment : cases[inside].segments) {
      const std::uint32_t from = on_edge[segment.from];
      links[from].vertices[segment.square] = on_edge[segment.to];
      links[from].turns[segment.square] = segment.turn;
      deficits[from][segment.square] = is_squeezed ? std::int16_t{0} : segment.deficit;
    }
    for (const auto& [a, b, c] : cases[inside].triangles)
      *face++ = {on_edge[a], on_edge[b], on_edge[c]};
  });
}

}  // namespace

Net net_around(const Extent& extent, std::span<const Label> labels, Label inside) {
  Net net{extent, {}};
  const NodeBits bits(net, labels, inside);
  const RowStarts starts = count_rows(bits);
  check_size(starts);
  const std::size_t vertices = starts.vertices.back();
  if (vertices == 0) return net;
  net.crossings = list_crossings(bits, starts);
  net.links = Buffer<Links>(vertices);
  net.faces = Buffer<Mesh::Face>(starts.faces.back());
  net.deficits = Buffer<std::array<std::int16_t, 4>>(vertices);
  bits.for_rows([&](Range rows) {
    Buffer<std::uint32_t> numbers(bits.nodes().x * 4 * 3);
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      if (starts.faces[row + 1] > starts.faces[row])
        join_row(bits, starts, row, numbers.span(), net);
    }
  });
  return net;
}

}  // namespace voxseg::surface
