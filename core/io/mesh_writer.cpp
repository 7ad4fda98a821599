#include "core/io/mesh_writer.hpp"

#include <fmt/format.h>

#include <cstring>
#include <limits>

#include "core/base/error.hpp"
#include "core/base/grid.hpp"
#include "core/base/lower_case.hpp"
#include "core/base/vector_pieces.hpp"
#include "core/io/compression.hpp"
#include "core/io/seal.hpp"
#include "core/math/lattice3.hpp"

namespace voxseg::io {
namespace {

/// 3D Slicer looks for this in STL's header and PLY's comments, and takes LPS without it.
constexpr std::string_view kSpaceMark = "SPACE=RAS";

template <class T>
std::string_view bytes_of(const Buffer<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

/// `fill(i, into)` makes each record. Only some are held at a time.
template <std::size_t kRecordBytes, class Fill>
void append_records(const PendingOutputs::File& file, std::size_t count, const Fill& fill) {
  constexpr std::size_t kHeldRecords = 1 << 16;
  Buffer<char> records(kHeldRecords * kRecordBytes);
  for (std::size_t first = 0; first < count; first += kHeldRecords) {
    const std::size_t some = std::min(kHeldRecords, count - first);
    for_vector_pieces(some, kItemsPerPiece, [=, into = records.data()](Range piece) {
      for (std::size_t i = piece.begin; i < piece.end; ++i)
        fill(first + i, into + i * kRecordBytes);
    });
    file.append({records.data(), some * kRecordBytes});
  }
}

void append_stl(const PendingOutputs::File& file, const Mesh& mesh, int label) {
  constexpr std::size_t kHeaderBytes = 80;
  const auto count = static_cast<std::uint32_t>(mesh.faces.size());
  file.append(fmt::format("{:{}}", fmt::format("{} {} label {}", blank_seal(), kSpaceMark, label),
                          kHeaderBytes)
                  .append(reinterpret_cast<const char*>(&count), sizeof(count)));
  // The normal and the corners, and then two bytes without a use.
  using Facet = std::array<Float3, 4>;
  append_records<sizeof(Facet) + 2>(
      file, count,
      [faces = mesh.faces.data(), vertices = mesh.vertices.data()](std::size_t i, char* into) {
        const auto corner = [&](std::size_t k) { return Float3::of(vertices[faces[i][k]]); };
        // Its square could be too small for a float.
        const auto normal = cross(corner(1) - corner(0), corner(2) - corner(0)).as<Vector3>();
        const double size =
            std::max(std::sqrt(dot(normal, normal)), std::numeric_limits<double>::min());
        const Facet facet{Float3::of(1 / size * normal), corner(0), corner(1), corner(2)};
        std::memcpy(into, &facet, sizeof(facet));
        std::memset(into + sizeof(facet), 0, 2);
      });
}

void append_ply(const PendingOutputs::File& file, const Mesh& mesh, int label) {
  file.append(
      fmt::format("ply\nformat binary_little_endian 1.0\ncomment {}\ncomment {}\ncomment label {}\n"
                  "element vertex {}\nproperty float x\nproperty float y\nproperty float z\n"
                  "element face {}\nproperty list uchar int vertex_indices\nend_header\n",
                  kSpaceMark, blank_seal(), label, mesh.vertices.size(), mesh.faces.size()));
  file.append(bytes_of(mesh.vertices));
  append_records<1 + sizeof(Mesh::Face)>(file, mesh.faces.size(),
                                         [faces = mesh.faces.data()](std::size_t i, char* into) {
                                           *into = 3;
                                           std::memcpy(into + 1, faces + i, sizeof(Mesh::Face));
                                         });
}

/// RFC 4648.
void append_base64(const PendingOutputs::File& file, std::string_view bytes) {
  static constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const auto encode = [&](const char* three, char* into) {
    std::uint32_t bits = 0;
    for (std::size_t k = 0; k < 3; ++k) bits = bits << 8 | static_cast<std::uint8_t>(three[k]);
    for (std::size_t k = 0; k < 4; ++k) into[k] = kDigits[bits >> (18 - 6 * k) & 63];
  };
  append_records<4>(
      file, bytes.size() / 3,
      [encode, from = bytes.data()](std::size_t i, char* into) { encode(from + 3 * i, into); });
  const std::size_t left = bytes.size() % 3;
  if (left == 0) return;
  std::array<char, 4> last{};
  bytes.copy(last.data(), left, bytes.size() - left);
  encode(last.data(), last.data());
  file.append(std::string(last.data(), left + 1).append(3 - left, '='));
}

/// `elements` come before its data.
template <class Row>
void append_gifti_array(const PendingOutputs::File& file, std::string_view intent,
                        std::string_view type, std::string_view elements, const Buffer<Row>& rows) {
  file.append(fmt::format(
      "<DataArray Intent=\"NIFTI_INTENT_{}\" DataType=\"NIFTI_TYPE_{}\" "
      "ArrayIndexingOrder=\"RowMajorOrder\" Dimensionality=\"2\" Dim0=\"{}\" Dim1=\"3\" "
      "Encoding=\"GZipBase64Binary\" Endian=\"LittleEndian\" ExternalFileName=\"\" "
      "ExternalFileOffset=\"\">\n{}<Data>",
      intent, type, rows.size(), elements));
  // The encoding's name says gzip, but means zlib. This is its stream for no bytes.
  std::string packed("\x78\x01\x03\0\0\0\0\x01", 8);
  if (rows.size() > 0) {
    packed.clear();
    Deflater(Wrapper::zlib, [&](std::string_view part) {
      packed += part;
    }).add(bytes_of(rows), true);
  }
  append_base64(file, packed);
  file.append("</Data>\n</DataArray>\n");
}

void append_gifti(const PendingOutputs::File& file, const Mesh& mesh, int label) {
  const auto entry = [](std::string_view name, const auto& value) {
    return fmt::format("<MD><Name>{}</Name><Value>{}</Value></MD>", name, value);
  };
  file.append(
      fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- {} -->\n"
                  "<GIFTI Version=\"1.0\" NumberOfDataArrays=\"2\">\n<MetaData>{}</MetaData>\n",
                  blank_seal(), entry("Label", label)));
  append_gifti_array(
      file, "POINTSET", "FLOAT32",
      fmt::format("<MetaData>{0}</MetaData>\n<CoordinateSystemTransformMatrix>"
                  "<DataSpace>{1}</DataSpace><TransformedSpace>{1}</TransformedSpace>"
                  "<MatrixData>1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1</MatrixData>"
                  "</CoordinateSystemTransformMatrix>\n",
                  entry("GeometricType", "Anatomical"), "NIFTI_XFORM_SCANNER_ANAT"),
      mesh.vertices);
  append_gifti_array(file, "TRIANGLE", "INT32",
                     fmt::format("<MetaData>{}</MetaData>\n", entry("TopologicalType", "Closed")),
                     mesh.faces);
  file.append("</GIFTI>\n");
}

}  // namespace

MeshFormat mesh_format(const Path& path) {
  const std::string name = lower_case(path.filename());
  if (name.ends_with(".stl")) return MeshFormat::stl;
  if (name.ends_with(".ply")) return MeshFormat::ply;
  if (name.ends_with(".gii")) return MeshFormat::gifti;
  throw Error(Fault::usage, path, "its suffix names no format in which voxseg writes meshes",
              "End it in .stl, .ply or .gii");
}

void write_mesh(PendingOutputs& outputs, const Path& path, const Mesh& mesh, int label) {
  // In the order of MeshFormat.
  constexpr std::array kAppend{append_stl, append_ply, append_gifti};
  const auto append = kAppend.at(static_cast<std::size_t>(mesh_format(path)));
  PendingOutputs::File file = outputs.begin(path);
  append(file, mesh, label);
  outputs.end(std::move(file));
}

}  // namespace voxseg::io
