#include "core/fit/head/search.hpp"

#include <algorithm>
#include <cmath>

namespace voxseg {
namespace {

/// The turns that take each axis to an axis. The first is none.
std::vector<Affine> quarter_turns() {
  const std::array<Vector3, 6> ways{
      {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};
  std::vector<Affine> turns;
  for (const Vector3& x : ways) {
    for (const Vector3& y : ways) {
      if (dot(x, y) == 0) turns.push_back({{x, y, cross(x, y)}});
    }
  }
  return turns;
}

/// By 28 degrees, about an axis.
Affine tilt(std::size_t axis, double sign) {
  constexpr double kCosine = 15.0 / 17;
  constexpr double kSine = 8.0 / 17;
  const std::size_t a = (axis + 1) % 3;
  const std::size_t b = (axis + 2) % 3;
  Affine turn;
  turn.rows[a][a] = turn.rows[b][b] = kCosine;
  turn.rows[a][b] = -(turn.rows[b][a] = sign * kSine);
  return turn;
}

std::vector<Alignment> starts_for(const AtlasLevels& atlas, const Overview& overview) {
  std::vector<Affine> turns;
  for (const Affine& quarter : quarter_turns()) {
    for (const Affine& nod : {Affine{}, tilt(0, 1), tilt(0, -1)}) turns.push_back(nod * quarter);
  }
  for (const double sign : {1, -1}) {
    for (const Affine& more : {tilt(1, sign), tilt(2, sign), tilt(0, sign) * tilt(0, sign)})
      turns.push_back(more);
  }
  const auto crowns = map_pieces(turns.size(), 1,
                                 [&](Range i) { return crown_of(overview.solid, turns[i.begin]); });
  std::vector<Alignment> starts;
  // What is solid may be a whole head, or only its brain.
  for (const Crown& known : {crown_of(atlas.cranium, {}), crown_of(atlas.head, {})}) {
    for (std::size_t i = 0; i < turns.size(); ++i) {
      const double scale = std::clamp(known.radius / std::max(crowns[i].radius, 1.0), 0.85, 1.6);
      starts.emplace_back(
          shifted_by(known.top) * scaled_by(scale) * shifted_by(-1 * crowns[i].top) * turns[i],
          overview.points.bin_count);
    }
  }
  return starts;
}

/// The best `count` that agree with the scan's axes, then the best `count` that do not. Of several
/// that have come to the same place, one is kept.
std::vector<Alignment> shortlist(std::vector<Alignment> all, std::size_t count) {
  constexpr double kSameMm = 5;
  std::ranges::stable_sort(all, std::greater(), &Alignment::score);
  std::vector<Alignment> kept;
  for (const bool agrees : {true, false}) {
    const std::size_t most = kept.size() + count;
    for (const Alignment& own : all) {
      const Affine back = own.affine.inverse();
      const auto is_same = [&](const Alignment& other) {
        return std::ranges::all_of(
            std::array<Vector3, 4>{{{60, 0, 0}, {0, 70, 0}, {0, 0, 50}, {-40, -40, -30}}},
            [&](const Vector3& place) {
              return length(other.affine(back(place)) - place) < kSameMm;
            });
      };
      if (kept.size() < most && agrees_with_axes(own.affine) == agrees &&
          std::ranges::none_of(kept, is_same))
        kept.push_back(own);
    }
  }
  return kept;
}

}  // namespace

HeldLevels hold_levels(Queue& queue, const AtlasLevels& atlas) {
  HeldLevels held;
  for (const Atlas& level : atlas.levels) held.emplace_back(queue, level);
  return held;
}

bool agrees_with_axes(const Affine& affine) {
  // The trace of a turn by 65 degrees.
  constexpr double kLeastTrace = 1.85;
  return affine.rows[0][0] + affine.rows[1][1] + affine.rows[2][2] > kLeastTrace * affine.scale();
}

FoundPose search_pose(Queue& queue, const AtlasLevels& atlas, const HeldLevels& held,
                      const Overview& overview) {
  struct Round {
    std::size_t level;
    std::size_t points;
    int steps;
    std::size_t kept;
  };
  constexpr double kClearlyBetter = 1.02;
  constexpr double kBeyondDoubt = 1.1;
  std::vector<Alignment> all = starts_for(atlas, overview);
  for (const Round round : {Round{3, 1500, 8, 10}, Round{2, 4000, 12, 3}, Round{1, 16000, 12, 1}}) {
    align(queue, held[round.level], overview.points.thinned(round.points), all, round.steps);
    all = shortlist(std::move(all), round.kept);
  }
  const bool is_other_better = all.back().score > kClearlyBetter * all.front().score;
  const Alignment& best = is_other_better ? all.back() : all.front();
  return {best.affine,
          agrees_with_axes(best.affine) && best.score > kBeyondDoubt * all.back().score};
}

}  // namespace voxseg
