// The option tables of docs/commands.md, for `voxseg --update-manual docs/commands.md`.
#pragma once

#include "app/commands.hpp"

namespace voxseg::app {

/// Rewrites what the page has between each `<!-- options of NAME -->` and the next `<!-- end -->`.
/// NAME is a command, or "every command".
Action manual_update(const io::Path& page, const run::Options& general,
                     const std::vector<Command>& commands);

}  // namespace voxseg::app
