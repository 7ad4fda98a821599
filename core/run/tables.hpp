// Tables of measures, as TSV. docs/measures.md has their columns.
#pragma once

#include "core/fit/segmentation.hpp"
#include "core/io/alignment.hpp"

namespace voxseg::run {

/// It stays text in a spreadsheet.
std::string text_cell(std::string text);
/// "n/a" for NaN.
std::string number_cell(double value);

// The image has the labels, and `stored` is the grid of its file.

std::string component_table(const Image& image, const Segmentation& result, const Grid& stored);
std::string slice_table(const Image& image, const Segmentation& result, const Grid& stored);

}  // namespace voxseg::run
