#include "core/run/replacing.hpp"

#include <regex>

#include "core/io/byte_source.hpp"
#include "core/io/seal.hpp"
#include "core/run/json.hpp"

namespace voxseg::run {
namespace {

Error in_the_way(const io::Path& path, const std::string& cause) {
  return {Fault::output, path, cause + ", so it is not replaced",
          "Move it away, choose another name for the output, or give --overwrite"};
}

/// One of ours that stops short, as after a broken copy, is nobody's work: no program opens it.
bool is_cut_short(const io::Path& path) {
  const std::string head = io::open_file(path)->read_text(128);
  if (head.find("voxseg result ") == std::string::npos) return false;
  const std::string whole = io::open_file(path)->read_text(io::is_gzip(head) ? 0 : 1 << 26);
  if (head.starts_with("\x89PNG")) return whole.find("IEND") == std::string::npos;
  try {
    if (head.starts_with("{\n")) std::ignore = Json::parse(whole, nullptr, true, true);
    io::open_contents(path)->skip(UINT64_MAX);
  } catch (const Json::parse_error& error) {
    return error.byte > whole.size();
  } catch (const Json::out_of_range&) {
    return false;
  } catch (const Error& error) {
    return error.text().starts_with("it is cut short");
  }
  return false;
}

/// Whether it starts like the tables of components, of slices or of colours.
bool has_own_heading(const io::Path& path) {
  static const std::regex headings(
      "^(component\tlabel\tclass\tvoxels\t|slice\tposition_mm\tlabel\tclass\t|"
      "index\tname\tcolor\tmapping\r?\n)");
  return std::regex_search(io::open_file(path)->read_text(128), headings);
}

bool is_readable(const io::Path& path) {
  return access(path.c_str(), R_OK) == 0 && is_regular_file(path);
}

/// The digests of tables that an earlier run's report or page has. They outlast a copy that leaves
/// the hidden seals behind.
std::string tables_listed_in(std::span<const OutputFile> outputs) {
  std::string digests;
  for (const OutputFile& output : outputs) {
    if (is_readable(output.path)) digests += io::listed_tables(output.path);
  }
  return digests;
}

/// Throws unless it is ours. Returns where to keep a copy, if it may have been edited.
io::Path check_own(const OutputFile& output, std::span<const OutputFile> all) {
  const io::Path& path = output.path;
  if (!is_readable(path)) throw in_the_way(path, "it cannot be read");
  const std::optional<io::Seal> seal = io::read_seal(path);
  if (seal && seal->content == io::Content::scan && output.role != Role::corrected &&
      output.role != Role::phantom)
    throw in_the_way(path, "it is a scan, and not an earlier result");
  if (seal && seal->is_intact && seal->content != io::Content::edited) return {};
  const std::string tables = tables_listed_in(all);
  if (!tables.empty() && tables.find(io::digest_of_result(path)) != std::string::npos) return {};
  if (!seal && tables.empty() && has_own_heading(path)) return io::backup_name(path);
  // Text may have been edited before it was cut.
  if (is_cut_short(path))
    return io::open_file(path)->read_text(1) == "{" ? io::backup_name(path) : io::Path();
  if (seal) throw in_the_way(path, "it has been changed since voxseg wrote it");
  throw in_the_way(path, "it is not one of voxseg's own, unedited results");
}

}  // namespace

std::vector<io::Path> paths_of(std::span<const OutputFile> outputs) {
  std::vector<io::Path> paths;
  for (const OutputFile& output : outputs) paths.push_back(output.path);
  return paths;
}

void check_unedited(std::span<const OutputFile> outputs, bool overwrites, Context& context) {
  for (const OutputFile& output : outputs) {
    const io::Path& path = output.path;
    if (context.outputs.is_approved(path)) continue;
    context.outputs.check_not_protected(path);
    const io::Path copy = overwrites ? io::Path() : check_own(output, outputs);
    if (!copy.empty())
      context.warn("{} cannot show whether it was edited, and is kept as {}",
                   path.filename().string(), copy.filename().string());
    context.outputs.approve(path, copy);
  }
}

void check_replaceable(std::span<const OutputFile> outputs, bool overwrites, Context& context) {
  for (const OutputFile& output : outputs) {
    io::check_not_write_protected(output.path);
    io::check_not_write_protected(io::seal_beside(output.path));
  }
  check_unedited(outputs, overwrites, context);
}

}  // namespace voxseg::run
