// The one place where rows of options meet CLI11, which only splits the words.
#pragma once

#include <CLI/CLI.hpp>

#include "core/run/options/option.hpp"

namespace voxseg::app {

void add_rows(CLI::App& command, const run::Options& options);

/// What a command that has been parsed was given for these rows.
run::Given given_to(const CLI::App& command, const run::Options& options);

}  // namespace voxseg::app
