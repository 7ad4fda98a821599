#include "core/io/stored_voxels.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"

namespace voxseg::io {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A part of a slab, small enough to be one thread's task.
struct Piece {
  Slab slab;
  std::size_t first_voxel;
  /// Of the stored numbers that are inside.
  double lowest = kInfinity;
  double highest = -kInfinity;
  std::uint64_t no_data = 0;

  [[nodiscard]] bool has_inside() const { return lowest <= highest; }
  [[nodiscard]] double value(double stored) const {
    return slab.meaning.slope * stored + slab.meaning.intercept;
  }
};

std::vector<Piece> cut_into_pieces(const std::vector<Slab>& slabs) {
  std::vector<Piece> pieces;
  std::size_t start = 0;
  for (const Slab& slab : slabs) {
    for (std::size_t done = 0; done < slab.voxels; done += kVoxelsPerPiece) {
      Slab part = slab;
      if (part.bytes != nullptr) part.bytes += done * slab.stride * size_of(slab.meaning.type);
      part.voxels = std::min(kVoxelsPerPiece, slab.voxels - done);
      pieces.push_back({part, start + done});
    }
    start += slab.voxels;
  }
  return pieces;
}

/// Calls `visit` with a span of the slab's numbers.
template <class Visit>
void with_numbers(const Slab& slab, const Visit& visit) {
  with_type(slab.meaning.type, [&]<class Number>(Number) {
    const auto* numbers = reinterpret_cast<const Number*>(slab.bytes);
    if (slab.stride == 1) return visit(std::span(numbers, slab.voxels));
    std::vector<Number> packed(slab.voxels);
    for (std::size_t i = 0; i < packed.size(); ++i) packed[i] = numbers[i * slab.stride];
    visit(std::span<const Number>(packed));
  });
}

/// The stored numbers that mean 0. A slope and an intercept that were rounded to single precision
/// may miss it by a little.
std::array<double, 2> stored_zeros(const Meaning& meaning) {
  const double zero = -meaning.intercept / meaning.slope;
  const double rounding = is_integer(meaning.type) ? std::min(0.25, 1e-6 * std::abs(zero)) : 0;
  return {zero - rounding, zero + rounding};
}

constexpr std::array kNoNumbers{kInfinity, -kInfinity};

/// `mark_inside` for integers of up to 16 bits, in a loop that vectorises.
template <class Number>
void mark_small_integers(std::span<const Number> numbers, std::array<double, 2> padding,
                         std::array<double, 2> excluded, Piece& piece, Label* labels) {
  using Limits = std::numeric_limits<Number>;
  const auto is_within = [](std::array<double, 2> range) {
    const double low = std::max<double>(std::ceil(range[0]), Limits::min());
    const double high = std::min<double>(std::floor(range[1]), Limits::max());
    return [first = low <= high ? static_cast<Number>(low) : Limits::max(),
            last = low <= high ? static_cast<Number>(high) : Limits::min()](Number number) {
      return (number >= first) & (number <= last);
    };
  };
  const auto is_padding = is_within(padding);
  const auto is_excluded = is_within(excluded);
  Number lowest = Limits::max();
  Number highest = Limits::min();
  std::uint32_t no_data = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const Number number = numbers[i];
    const int is_outside = is_padding(number) | is_excluded(number);
    const auto outside = static_cast<Number>(-is_outside);
    labels[i] = static_cast<Label>(1 - is_outside);
    no_data += is_padding(number);
    lowest = std::min(lowest, static_cast<Number>((number & ~outside) | (Limits::max() & outside)));
    highest =
        std::max(highest, static_cast<Number>((number & ~outside) | (Limits::min() & outside)));
  }
  piece.no_data = no_data;
  piece.lowest = lowest;
  piece.highest = highest;
}

/// The same for any others. Each lane has its own range, as the compiler may not reorder floats.
template <class Number>
void mark_wide_numbers(std::span<const Number> numbers, std::array<double, 2> padding,
                       std::array<double, 2> excluded, Piece& piece, Label* labels) {
  constexpr std::size_t kLanes = 128;
  std::array<double, kLanes> lowest{};
  std::array<double, kLanes> highest{};
  lowest.fill(kInfinity);
  highest.fill(-kInfinity);
  std::uint32_t no_data = 0;
  for (std::size_t first = 0; first < numbers.size(); first += kLanes) {
    for (std::size_t i = 0, count = std::min(kLanes, numbers.size() - first); i < count; ++i) {
      const auto stored = static_cast<double>(numbers[first + i]);
      const bool has_data =
          (std::abs(stored) < kInfinity) & ((stored < padding[0]) | (stored > padding[1]));
      const bool is_inside = has_data & ((stored < excluded[0]) | (stored > excluded[1]));
      labels[first + i] = is_inside ? 1 : kOutside;
      no_data += has_data ? 0 : 1;
      const double low = is_inside ? stored : kInfinity;
      const double high = is_inside ? stored : -kInfinity;
      lowest[i] = low < lowest[i] ? low : lowest[i];
      highest[i] = high > highest[i] ? high : highest[i];
    }
  }
  piece.no_data = no_data;
  piece.lowest = std::ranges::min(lowest);
  piece.highest = std::ranges::max(highest);
}

/// Sets the piece's labels, and notes its range.
template <class Number>
void mark_inside(std::span<const Number> numbers, Zeros zeros, Piece& piece, Label* labels) {
  const Meaning& meaning = piece.slab.meaning;
  if constexpr (std::is_integral_v<Number>) {
    if (!meaning.padding && zeros == Zeros::keep) {
      std::fill_n(labels, numbers.size(), 1);
      Number lowest = numbers[0];
      Number highest = numbers[0];
      for (const Number number : numbers) {
        lowest = std::min(lowest, number);
        highest = std::max(highest, number);
      }
      piece.lowest = static_cast<double>(lowest);
      piece.highest = static_cast<double>(highest);
      return;
    }
  }
  const auto padding = meaning.padding.value_or(kNoNumbers);
  const auto excluded = zeros == Zeros::exclude ? stored_zeros(meaning) : kNoNumbers;
  cpu::run_with_fastest([&] {
    if constexpr (sizeof(Number) <= 2) {
      mark_small_integers(numbers, padding, excluded, piece, labels);
    } else {
      mark_wide_numbers(numbers, padding, excluded, piece, labels);
    }
  });
}

/// Fills `samples` with `convert(piece, number)`; the pieces with nothing inside, with 0.
template <class Sample, class Convert>
Buffer<Sample> convert_pieces(const std::vector<Piece>& pieces, Buffer<Sample> samples,
                              const Convert& convert) {
  for_pieces(pieces.size(), 1, [&](Range range) {
    const Piece piece = pieces[range.begin];
    Sample* into = &samples[piece.first_voxel];
    if (!piece.has_inside()) return std::fill(into, into + piece.slab.voxels, Sample{});
    with_numbers(piece.slab, [&](auto numbers) {
      cpu::run_with_fastest([=] {
        std::transform(numbers.begin(), numbers.end(), into,
                       [=](auto number) { return convert(piece, number); });
      });
    });
  });
  return samples;
}

/// Integers with one meaning and a range of 16 bits become codes, counted from the lowest value.
/// `live` are the pieces that have something inside. The codes go in `room`, if it is not empty.
bool convert_to_codes(const std::vector<Piece>& pieces, const std::vector<Piece>& live,
                      Buffer<char>& room, Image& image) {
  const Meaning meaning = live.front().slab.meaning;
  double lowest = kInfinity;
  double highest = -kInfinity;
  for (const Piece& piece : live) {
    const Meaning& own = piece.slab.meaning;
    if (!is_integer(own.type) || own.slope != meaning.slope || own.intercept != meaning.intercept) {
      return false;
    }
    lowest = std::min(lowest, piece.lowest);
    highest = std::max(highest, piece.highest);
  }
  if (highest - lowest > 65535 || std::max(-lowest, highest) >= 0x1p53) return false;

  const double darkest = meaning.slope > 0 ? lowest : highest;
  const auto base = static_cast<std::uint16_t>(static_cast<std::int64_t>(darkest));
  const std::uint32_t sign = meaning.slope > 0 ? 1 : 0xFFFF;
  image.calibrations = {{live.front().value(darkest), std::abs(meaning.slope), true}};
  const auto last = static_cast<std::uint16_t>(highest - lowest);
  using Codes = Buffer<std::uint16_t>;
  Codes codes = room.size() > 0 ? Codes::made_of(std::move(room)) : Codes(image.labels.size());
  image.samples = convert_pieces(
      pieces, std::move(codes), [base, sign, last]<class Number>(const Piece&, Number number) {
        if constexpr (std::is_integral_v<Number>) {
          const auto code =
              static_cast<std::uint16_t>((static_cast<std::uint32_t>(number) - base) * sign);
          // A voxel that is outside must not keep small codes from crossing the bus as bytes.
          if (code <= last) return code;
        }
        return std::uint16_t{0};
      });
  return true;
}

/// A few thousand of the values that are inside, rising. Each is there once, so that a fill value
/// does not set the scale.
std::vector<double> probe_values(const std::vector<Piece>& live, const Buffer<Label>& labels) {
  constexpr std::size_t kProbedPieces = 64;
  constexpr std::size_t kProbesPerPiece = 61;
  std::vector<double> values;
  for (std::size_t index = 0; index < live.size(); index += divide_up(live.size(), kProbedPieces)) {
    const Piece& piece = live[index];
    with_numbers(piece.slab, [&](auto numbers) {
      for (std::size_t i = 0; i < numbers.size();) {
        const bool inside = labels[piece.first_voxel + i] != kOutside;
        if (inside) values.push_back(piece.value(static_cast<double>(numbers[i])));
        i += inside ? divide_up(numbers.size(), kProbesPerPiece) : 1;
      }
    });
  }
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

/// Values keep their own units unless single precision would lose them: when most lie close
/// together far from zero, or are extremely large or small.
Calibration choose_calibration(const std::vector<double>& values) {
  const std::size_t tail = values.size() / 100;
  const double low = values[tail];
  const double high = values[values.size() - 1 - tail];
  const double offset = std::abs(low) > 256 * (high - low) ? low : 0;
  const double size = std::max(std::abs(low - offset), std::abs(high - offset));
  if (!std::isfinite(size)) return {};
  const bool extreme = size > 0x1p40 || (size > 0 && size < 0x1p-40);
  return {offset, extreme ? std::ldexp(1.0, std::max(std::ilogb(size), -1000)) : 1};
}

void convert_to_floats(const std::vector<Piece>& pieces, const std::vector<Piece>& live,
                       Image& image) {
  const Calibration calibration = choose_calibration(probe_values(live, image.labels));
  image.calibrations = {calibration};
  image.samples = convert_pieces(
      pieces, Buffer<float>(image.labels.size()),
      [offset = calibration.offset, factor = 1 / calibration.scale](const Piece& piece,
                                                                    auto number) {
        constexpr double kLargest = std::numeric_limits<float>::max();
        const double sample = (piece.value(static_cast<double>(number)) - offset) * factor;
        return static_cast<float>(std::max(std::min(sample, kLargest), -kLargest));
      });
}

LoadedImage convert_channel(const Channel& channel, const Grid& grid, Zeros zeros,
                            Buffer<char> room) {
  LoadedImage loaded{{grid, {}, {Calibration{}}, Buffer<Label>(grid.extent.voxels())}};
  Image& image = loaded.image;
  std::vector<Piece> pieces = cut_into_pieces(channel);
  for_pieces(pieces.size(), 1, [&](Range range) {
    Piece& piece = pieces[range.begin];
    Label* labels = &image.labels[piece.first_voxel];
    if (piece.slab.bytes == nullptr) {
      std::fill_n(labels, piece.no_data = piece.slab.voxels, kOutside);
    } else {
      with_numbers(piece.slab, [&](auto numbers) { mark_inside(numbers, zeros, piece, labels); });
    }
  });

  std::vector<Piece> live;
  loaded.lowest = loaded.highest = std::nan("");
  for (const Piece& piece : pieces) {
    loaded.no_data_voxels += piece.no_data;
    if (!piece.has_inside()) continue;
    live.push_back(piece);
    for (const double value : {piece.value(piece.lowest), piece.value(piece.highest)}) {
      loaded.lowest = std::fmin(loaded.lowest, value);
      loaded.highest = std::fmax(loaded.highest, value);
    }
  }
  if (live.empty()) {
    image.samples = convert_pieces(pieces, Buffer<std::uint16_t>(image.labels.size()),
                                   [](const Piece&, auto) { return std::uint16_t{0}; });
  } else if (!convert_to_codes(pieces, live, room, image)) {
    convert_to_floats(pieces, live, image);
  }
  return loaded;
}

}  // namespace

void StoredVoxels::add(Buffer<char> floats, const Calibration& calibration) {
  channels.push_back({{floats.data(),
                       floats.size() / sizeof(float),
                       1,
                       {VoxelType::float32, calibration.scale, calibration.offset}}});
  storage.push_back(std::move(floats));
}

LoadedImage to_image(const Channel& channel, const Grid& grid, Zeros zeros) {
  return convert_channel(channel, grid, zeros, {});
}

LoadedImage to_image(StoredVoxels stored, const Grid& grid, Zeros zeros) {
  const Channel& channel = stored.channels.front();
  const Slab& slab = channel.front();
  const bool is_in_place = channel.size() == 1 && slab.stride == 1 &&
                           size_of(slab.meaning.type) == 2 && stored.storage.size() == 1 &&
                           slab.bytes == stored.storage[0].data() &&
                           stored.storage[0].size() == 2 * slab.voxels;
  return convert_channel(channel, grid, zeros,
                         is_in_place ? std::move(stored.storage[0]) : Buffer<char>());
}

}  // namespace voxseg::io
