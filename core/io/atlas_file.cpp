#include "core/io/atlas_file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>

#include "core/base/buffer.hpp"
#include "core/io/compression.hpp"
#include "core/io/seal.hpp"

namespace voxseg::io {
namespace {

constexpr int kAtlasFormat = 1;
constexpr std::string_view kAtlasStart = R"({"voxseg_atlas":)";
constexpr std::size_t kMostAtlasCells = std::size_t{1} << 25;
constexpr std::size_t kMostAtlasShares = std::size_t{1} << 27;
constexpr std::size_t kMostAtlasBytes = std::size_t{1} << 28;

struct AtlasHeader {
  Atlas shape;
  std::size_t shares;
  /// For each of the file's kinds.
  std::vector<PartIndex> parts;
};

Error unsound_atlas(const std::string& what) {
  return input_error("it is no sound atlas: " + what, "Make it again with 'voxseg atlas'");
}

AtlasHeader parse_atlas_header(std::string_view line) try {
  const auto json = nlohmann::json::parse(line);
  if (json.at("voxseg_atlas") != kAtlasFormat) {
    throw input_error(fmt::format("its format is {}, and this voxseg reads {}",
                                  json.at("voxseg_atlas").dump(), kAtlasFormat),
                      "Use a later voxseg");
  }
  const auto size = json.at("size").get<std::array<double, 3>>();
  AtlasHeader header{{{}, json.at("spacing"), json.at("origin")}, 0, {}};
  const double shares = json.at("shares");
  const double spacing = header.shape.spacing;
  for (std::size_t i = 0; i < 3; ++i) {
    const double side = size[i] * spacing;
    if (!(spacing >= 0.5 && spacing <= 3 && side >= 100 && side <= 400 &&
          size[i] == std::rint(size[i]) && std::abs(header.shape.origin[i]) <= 400))
      throw unsound_atlas("its size, spacing or origin is beyond the limits");
  }
  if (!(size[0] * size[1] * size[2] <= kMostAtlasCells && shares >= 1 &&
        shares <= kMostAtlasShares))
    throw unsound_atlas("it has too many cells or shares");
  const auto whole = [](double value) { return static_cast<std::size_t>(value); };
  header.shape.extent = {whole(size[0]), whole(size[1]), whole(size[2])};
  header.shares = whole(shares);
  for (const double label : json.at("labels").get<std::vector<double>>()) {
    const auto part = label >= 0 && label <= kUnseenNumber
                          ? find_part(static_cast<std::uint32_t>(label))
                          : std::nullopt;
    if (!part) throw unsound_atlas(fmt::format("it has the unknown label {}", label));
    header.parts.push_back(*part);
  }
  return header;
} catch (const nlohmann::json::exception&) {
  throw unsound_atlas("its first line lacks a key, or has one of another type");
}

/// Returns whether each cell's shares are of known kinds, and add up.
bool fill_cells(const AtlasHeader& header, const std::uint8_t* counts, Atlas& atlas) {
  const std::size_t cells = atlas.extent.voxels();
  atlas.starts.resize(cells + 1);
  for (std::size_t i = 0; i < cells; ++i) {
    if (counts[i] > kParts.size()) return false;
    atlas.starts[i + 1] = atlas.starts[i] + counts[i];
  }
  if (atlas.starts.back() != header.shares) return false;
  atlas.shares.resize(header.shares);
  const std::uint8_t* kinds = counts + cells;
  const std::uint8_t* weights = kinds + header.shares;
  std::atomic<bool> is_sound = true;
  for_pieces(cells, kVoxelsPerPiece, [&](Range piece) {
    for (std::size_t cell = piece.begin; cell < piece.end; ++cell) {
      unsigned sum = 0;
      for (std::size_t i = atlas.starts[cell]; i < atlas.starts[cell + 1]; ++i) {
        const bool is_known = kinds[i] < header.parts.size() && weights[i] > 0;
        atlas.shares[i] = {is_known ? header.parts[kinds[i]] : PartIndex{0}, weights[i]};
        sum += is_known ? weights[i] : 2U * kFullShare;
      }
      if (sum != kFullShare) is_sound = false;
    }
  });
  return is_sound;
}

}  // namespace

std::string atlas_bytes(const Atlas& atlas, std::size_t maps, const std::string& source) {
  std::vector<int> labels(kParts.size());
  std::ranges::transform(kParts, labels.begin(), &Part::number);
  const nlohmann::ordered_json header{{"voxseg_atlas", kAtlasFormat},
                                      {"checksum", blank_seal()},
                                      {"source", source},
                                      {"maps", maps},
                                      {"size", atlas.extent.axes()},
                                      {"spacing", atlas.spacing},
                                      {"origin", atlas.origin},
                                      {"labels", labels},
                                      {"shares", atlas.shares.size()}};
  std::vector<Bytef> plain;
  for (std::size_t cell = 0; cell < atlas.extent.voxels(); ++cell)
    plain.push_back(static_cast<Bytef>(atlas.cell(cell).size()));
  for (const Share share : atlas.shares) plain.push_back(share.kind);
  for (const Share share : atlas.shares) plain.push_back(share.weight);
  uLongf size = compressBound(plain.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size, plain.data(), plain.size(),
                Z_BEST_COMPRESSION) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  return header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n' + packed;
}

Atlas parse_atlas(std::string_view bytes) {
  const std::size_t line_end = bytes.find('\n');
  if (!bytes.starts_with(kAtlasStart) || line_end == std::string_view::npos) {
    throw input_error(
        "it is no voxseg atlas",
        "Make one from label maps with 'voxseg atlas'; probability maps go to --priors");
  }
  const AtlasHeader header = parse_atlas_header(bytes.substr(0, line_end));
  bytes.remove_prefix(line_end + 1);
  const std::size_t expected = header.shape.extent.voxels() + 2 * header.shares;
  if (expected / kBestDeflateRatio > bytes.size()) throw damaged("the atlas is cut short");
  Buffer<Bytef> plain(expected);
  uLongf size = expected;
  if (uncompress(plain.data(), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) !=
          Z_OK ||
      size != expected)
    throw damaged("the atlas is cut short or damaged");
  Atlas atlas = header.shape;
  if (!fill_cells(header, plain.data(), atlas))
    throw unsound_atlas("a cell's shares do not add up");
  return atlas;
}

Atlas read_atlas(const Path& path) {
  return concerning(path, [&] {
    const Source file = open_file(path);
    std::string bytes = file->read_text(kAtlasStart.size());
    if (bytes == kAtlasStart)
      bytes += file->read_text(std::min<std::size_t>(file->most_left(), kMostAtlasBytes));
    return parse_atlas(bytes);
  });
}

}  // namespace voxseg::io
