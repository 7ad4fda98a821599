#include "core/measure/surface/shells.hpp"

#include <numeric>

#include "core/base/parallel.hpp"

namespace voxseg::surface {
namespace {

/// Items in the order of their shells.
struct Grouped {
  template <class ShellOf>
  Grouped(std::size_t count, std::size_t shells, const ShellOf& shell_of)
      : items(count), starts(shells + 2) {
    for (std::size_t i = 0; i < count; ++i) ++starts[shell_of(i) + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::size_t i = 0; i < count; ++i)
      items[starts[shell_of(i) + 1]++] = static_cast<std::uint32_t>(i);
  }

  [[nodiscard]] std::span<const std::uint32_t> of(std::size_t shell) const {
    return items.span().subspan(starts[shell], starts[shell + 1] - starts[shell]);
  }

  Buffer<std::uint32_t> items;
  std::vector<std::uint32_t> starts;
};

/// The sum of `term` over the items, with the same bits on any number of threads. Most shells are
/// specks, for which a parallel loop would cost more than their terms.
template <class Term>
double sum_over(std::span<const std::uint32_t> items, const Term& term) {
  const auto sum_of = [&](Range piece) {
    double sum = 0;
    for (std::size_t i = piece.begin; i < piece.end; ++i) sum += term(items[i]);
    return sum;
  };
  if (items.size() <= kItemsPerPiece) return sum_of({0, items.size()});
  const std::vector<double> sums = map_pieces(items.size(), kItemsPerPiece, sum_of);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

/// Volumes are in voxels, and negative for a cavity.
struct Shell {
  const Net& net;
  std::span<Placement> placements;
  /// Room for every vertex's position, from its shell's first.
  Buffer<Mesh::Point>& points;
  std::span<const std::uint32_t> vertices;
  std::span<const std::uint32_t> faces;

  [[nodiscard]] double voxels() const {
    return sum_over(vertices, [&](std::uint32_t vertex) { return net.voxels_behind(vertex); });
  }

  [[nodiscard]] float height_at(std::uint32_t vertex, double offset) const {
    return on_edge(placements[vertex].height +
                   static_cast<float>(offset) * placements[vertex].gain);
  }

  /// By the divergence theorem, once it has moved outward by so many voxels.
  [[nodiscard]] double volume_at(double offset) const {
    const Vector3 origin = index_of(net, vertices.front(), 0);
    sum_over(vertices, [&](std::uint32_t vertex) {
      const Vector3 point = index_of(net, vertex, height_at(vertex, offset)) - origin;
      points[vertex] = {static_cast<float>(point[0]), static_cast<float>(point[1]),
                        static_cast<float>(point[2])};
      return 0.0;
    });
    return sum_over(faces,
                    [&](std::uint32_t face) {
                      const Mesh::Point& a = points[net.faces[face][0]];
                      const Mesh::Point& b = points[net.faces[face][1]];
                      const Mesh::Point& c = points[net.faces[face][2]];
                      return (double{a[0]} + b[0] + c[0]) * (double{b[1] - a[1]} * (c[2] - a[2]) -
                                                             double{b[2] - a[2]} * (c[1] - a[1]));
                    }) /
           6;
  }

  /// The volume rises with the offset. Secants find the root, and bisection where they stray.
  void move(double volume, double wanted) const {
    constexpr int kMostTries = 30;
    // A voxel has six vertices at most, so the errors of all shells stay under 0.2 % of the class.
    const double tolerance =
        2e-3 * std::min(std::abs(wanted), static_cast<double>(vertices.size()) / 6);
    double low = -1;
    double high = 1;
    double offset = 0;
    // That is about the area.
    double slope = 0.7 * static_cast<double>(vertices.size());
    for (int i = 0; i < kMostTries && std::abs(volume - wanted) > tolerance; ++i) {
      (volume < wanted ? low : high) = offset;
      double next = slope > 0 ? offset + (wanted - volume) / slope : offset;
      if (next <= low || next >= high) next = (low + high) / 2;
      if (next == offset) break;
      const double found = volume_at(next);
      slope = (found - volume) / (next - offset);
      offset = next;
      volume = found;
    }
    for (const std::uint32_t vertex : vertices)
      placements[vertex].height = height_at(vertex, offset);
  }
};

}  // namespace

ShellNumbers number_shells(const Net& net) {
  // Until it is numbered, a vertex points at an earlier one of its shell, or at itself.
  Buffer<std::uint32_t> shell_of(net.links.size());
  const auto root_of = [&](std::uint32_t vertex) {
    while (shell_of[vertex] != vertex) vertex = shell_of[vertex] = shell_of[shell_of[vertex]];
    return vertex;
  };
  for (std::uint32_t vertex = 0; vertex < shell_of.size(); ++vertex) {
    auto earlier = net.links[vertex].vertices;
    const std::uint32_t lowest = std::min({earlier[0], earlier[1], earlier[2], earlier[3], vertex});
    shell_of[vertex] = vertex;
    // Mostly they agree, and the union-find with its unforeseeable branches has nothing to do.
    std::uint32_t differences = 0;
    const std::uint32_t first = shell_of[shell_of[lowest]];
    for (std::uint32_t& other : earlier) {
      other = shell_of[shell_of[other < vertex ? other : lowest]];
      differences |= other ^ first;
    }
    shell_of[vertex] = first;
    if (differences == 0) continue;
    for (const std::uint32_t other : earlier) {
      const auto [low, high] = std::minmax({root_of(vertex), root_of(other)});
      shell_of[high] = low;
    }
  }
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < shell_of.size(); ++i)
    shell_of[i] = shell_of[i] == i ? count++ : shell_of[shell_of[i]];
  return {std::move(shell_of), count};
}

void restore_volumes(const Net& net, ShellNumbers shells, double slack,
                     std::span<Placement> placements) {
  const std::size_t count = shells.count;
  const Grouped vertices(placements.size(), count,
                         [&](std::size_t i) { return shells.of_vertices[i]; });
  const Grouped faces(net.faces.size(), count,
                      [&](std::size_t i) { return shells.of_vertices[net.faces[i][0]]; });
  shells = {};
  Buffer<Mesh::Point> points(placements.size());
  const auto for_shells = [&](const auto& body) {
    constexpr std::size_t kShellsPerPiece = 64;
    for_pieces(count, kShellsPerPiece, [&](Range piece) {
      for (std::size_t i = piece.begin; i < piece.end; ++i)
        body(i, Shell{net, placements, points, vertices.of(i), faces.of(i)});
    });
  };
  std::vector<double> voxels(count);
  std::vector<double> volumes(count);
  std::vector<double> kept(count);
  for_shells([&](std::size_t i, const Shell& shell) {
    voxels[i] = shell.voxels();
    volumes[i] = shell.volume_at(0);
    const double most = slack * std::abs(voxels[i]);
    kept[i] = std::clamp(volumes[i] - voxels[i], -most, most);
  });
  // A thin wall's two shells each enclose far more than it does.
  const double most = slack * std::accumulate(voxels.begin(), voxels.end(), 0.0);
  const double all_kept = std::abs(std::accumulate(kept.begin(), kept.end(), 0.0));
  const double share = all_kept > most ? most / all_kept : 1;
  for_shells([&](std::size_t i, const Shell& shell) {
    shell.move(volumes[i], voxels[i] + share * kept[i]);
  });
}

}  // namespace voxseg::surface
