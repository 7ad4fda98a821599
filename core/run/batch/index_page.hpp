#pragma once

#include "core/run/batch/results.hpp"

namespace voxseg::run {

/// A page that needs no network, with the items in the order of core/run/batch/ranking.hpp.
/// It carries the digests of the tables, whose hidden seals a copy may leave out.
std::string index_page(const std::vector<ItemResult>& results, const std::string& table_digests);

}  // namespace voxseg::run
