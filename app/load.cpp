#include "app/load.hpp"

#include "core/error.hpp"

namespace voxseg::app {

io::LoadedImage load(const io::Input& input, const io::Path& path, io::Zeros zeros,
                     const std::string& role, Context& context) {
  return concerning(path, [&] {
    std::vector<std::string> warnings = input.header.warnings;
    const io::StoredVoxels stored = input.read(warnings);
    for (const std::string& warning : warnings) context.log.warn("{}: {}", role, warning);
    return io::to_image(stored, input.header.geometry.grid, zeros);
  });
}

}  // namespace voxseg::app
