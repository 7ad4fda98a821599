#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace voxseg {

/// The cores that this process may use.
int available_threads();

/// Lets another thread end some work early.
class Stop {
 public:
  Stop();

  /// The work throws `Stopped` from its present or its next parallel loop.
  void request();

 private:
  friend void with_threads(int threads, const std::function<void()>& work, Stop* stop);
  std::shared_ptr<void> group_;
};

/// Runs `work`, whose parallel loops get `threads` threads.
void with_threads(int threads, const std::function<void()>& work, Stop* stop = nullptr);

/// Runs `work`, whose parallel loops stay on this thread. Other threads' work keeps its own number.
void alone(const std::function<void()>& work);

/// For work that has no such loop for long.
void throw_if_stopped();

/// The number of threads that a parallel loop would get here.
int current_threads();

/// In the body of a parallel loop: which of those threads this is.
std::size_t thread_index();

/// Items [begin, end) of a loop.
struct Range {
  std::size_t begin;
  std::size_t end;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

constexpr std::size_t divide_up(std::size_t count, std::size_t divisor) {
  return (count + divisor - 1) / divisor;
}

/// Voxels in a piece of a parallel loop: enough to hide the cost of scheduling it.
constexpr std::size_t kVoxelsPerPiece = std::size_t{1} << 16;

/// The same for samples, each of which takes a few nanoseconds.
constexpr std::size_t kItemsPerPiece = std::size_t{1} << 12;

/// Calls `body` in parallel on pieces of `piece_size` items. The pieces do not depend on the number
/// of threads.
void for_pieces(std::size_t items, std::size_t piece_size, const std::function<void(Range)>& body);

/// The result of `body` for each piece, in order, so that adding them up gives the same bits with
/// any number of threads.
template <class Body>
auto map_pieces(std::size_t items, std::size_t piece_size, const Body& body) {
  std::vector<decltype(body(Range{}))> results(divide_up(items, piece_size));
  for_pieces(items, piece_size,
             [&](Range piece) { results[piece.begin / piece_size] = body(piece); });
  return results;
}

/// `body(i)` for each item.
template <class Body>
auto map_items(std::size_t items, const Body& body) {
  std::vector<decltype(body(items))> results(items);
  for_pieces(items, kItemsPerPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) results[i] = body(i);
  });
  return results;
}

/// One after another.
template <class T>
std::vector<T> joined(const std::vector<std::vector<T>>& pieces) {
  std::size_t count = 0;
  for (const auto& some : pieces) count += some.size();
  std::vector<T> all;
  all.reserve(count);
  for (const auto& some : pieces) all.insert(all.end(), some.begin(), some.end());
  return all;
}

/// `value(i)` for the items that pass the test, in their order. It is found for the others too,
/// which costs less than a branch.
template <class Test, class Value>
auto values_where(std::size_t items, const Test& test, const Value& value) {
  return joined(map_pieces(items, kItemsPerPiece, [&](Range piece) {
    std::vector<decltype(value(items))> some(piece.size());
    std::size_t count = 0;
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      some[count] = value(i);
      count += test(i) ? 1 : 0;
    }
    some.resize(count);
    return some;
  }));
}

/// The items that pass the test, rising.
template <class Test>
std::vector<std::uint32_t> items_where(std::size_t items, const Test& test) {
  return values_where(items, test, [](std::size_t i) { return static_cast<std::uint32_t>(i); });
}

/// Those that are `chosen`, in that order.
template <class T>
std::vector<T> items_at(const std::vector<T>& all, std::span<const std::uint32_t> chosen) {
  return map_items(chosen.size(), [&](std::size_t i) { return all[chosen[i]]; });
}

/// Every so many of the items, evenly, so that at most `most` remain.
template <class T>
std::vector<T> at_most_of(const std::vector<T>& all, std::size_t most) {
  const std::size_t stride = divide_up(all.size(), most);
  std::vector<T> some;
  for (std::size_t i = 0; i < all.size(); i += stride) some.push_back(all[i]);
  return some;
}

void side_by_side(std::initializer_list<std::function<void()>> tasks);

/// Runs both side by side, and the second on this thread, as a queue's operations must be.
void meanwhile(const std::function<void()>& anywhere, const std::function<void()>& here);

/// A piece size that gives at most `pieces` pieces, for loops whose results are large.
std::size_t coarse_piece_size(std::size_t voxels, std::size_t pieces);

}  // namespace voxseg
