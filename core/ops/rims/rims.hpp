// core/ops/rims/arithmetic.hpp says what these do.
#pragma once

#include "core/ops/scan.hpp"

namespace voxseg {

Volume<Label> find_layers(const Scan& scan, std::span<const Window> windows, const TermTable& pure,
                          Site thickest, Label last);

/// The scan's labels without the rims.
Volume<Label> dissolve_layers(const Scan& scan, const Volume<Label>& marks);

}  // namespace voxseg
