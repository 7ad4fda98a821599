#include <matio.h>

#include "core/io/claims.hpp"
#include "core/io/readers/image_io.hpp"

namespace voxseg::io {

std::vector<Geometry> parse_spm_matrix(const Path& path) {
  // FSL's transforms have the same suffix, and are text.
  const std::string contents = open_contents(path)->read_text(1 << 26);
  if (contents.find('\0') == std::string::npos) return {};
  const MemoryFile unpacked(contents);
  const auto load = []<class Function>(const char* name, Function* /*kind*/) {
    return reinterpret_cast<Function*>(load_function(VOXSEG_MATIO_LIBRARY, name));
  };
  const std::unique_ptr<mat_t, decltype(&Mat_Close)> file(
      load("Mat_Open", decltype(&Mat_Open){})(unpacked.path().c_str(), MAT_ACC_RDONLY),
      load("Mat_Close", decltype(&Mat_Close){}));
  if (!file) throw damaged("it is not a MATLAB file that can be read");
  for (const std::string name : {"mat", "M"}) {
    const std::unique_ptr<matvar_t, decltype(&Mat_VarFree)> matrix(
        load("Mat_VarRead", decltype(&Mat_VarRead){})(file.get(), name.c_str()),
        load("Mat_VarFree", decltype(&Mat_VarFree){}));
    if (!matrix || matrix->data_type != MAT_T_DOUBLE || matrix->isComplex != 0 ||
        matrix->data == nullptr || matrix->dims[0] != 4 || matrix->nbytes < 16 * sizeof(double))
      continue;
    std::vector<Geometry> places;
    const std::span all(static_cast<const double*>(matrix->data), matrix->nbytes / sizeof(double));
    for (std::size_t at = 0; at + 16 <= all.size(); at += 16) {
      // SPM99's M lacks the flip with which SPM shows Analyze, and which each site sets for itself.
      // Both count voxels from 1.
      const auto column = [&](std::size_t i) {
        const double* numbers = &all[at + 4 * i];
        return Vector3{(name == "M" ? -1 : 1) * numbers[0], numbers[1], numbers[2]};
      };
      Grid grid{{}, {column(0), column(1), column(2)}, column(3)};
      grid.origin = grid.position({1, 1, 1});
      // SPM leaves zeros for a volume that it has not moved.
      places.push_back(at > 0 && all[at + 15] == 0
                           ? places.front()
                           : Geometry{.grid = checked_grid(grid), .knows_sides = name != "M"});
    }
    return places;
  }
  throw input_error("it has no 4 by 4 matrix 'mat' or 'M', as SPM's has",
                    "If it does not place the volume of its name, rename it");
}

}  // namespace voxseg::io
