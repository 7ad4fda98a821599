// Whether a CT's labels can be trusted, without a reference. The score is a product of factors from
// 0 to 1, one for each way in which they are known to fail.
#pragma once

#include "core/base/quality.hpp"
#include "core/recipes/ct/anatomy.hpp"

namespace voxseg {

struct CtQuality {
  Quality quality;
  std::vector<std::string> warnings;
};

/// It judges the whole scan, whatever the mask.
CtQuality judge_ct(const CtScan& ct, const Anatomy& anatomy);

}  // namespace voxseg
