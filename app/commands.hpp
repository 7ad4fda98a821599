// What the command line asks for. Each command is run by the file of its name.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "app/context.hpp"
#include "app/device_choice.hpp"
#include "core/io/input.hpp"
#include "core/options.hpp"
#include "core/phantom.hpp"

namespace voxseg::app {

/// In place of a file, for `--mask`.
constexpr std::string_view kNonzeroMask = "nonzero";

struct SegmentCommand {
  io::Path input;
  io::Selection selection;
  std::optional<io::Path> mask;
  io::Path output;
  std::optional<io::Path> report;
  SegmentOptions options;
  DeviceRequest device;
};

struct InfoCommand {
  io::Path input;
  io::Selection selection{.is_inspection = true};
  bool json = false;
};

struct DevicesCommand {
  bool json = false;
};

struct PhantomCommand {
  io::Path output;
  std::optional<io::Path> truth;
  io::VoxelType type = io::VoxelType::int16;
  PhantomOptions options;
};

void run(const SegmentCommand& command, Context& context);
void run(const InfoCommand& command, Context& context);
void run(const DevicesCommand& command, Context& context);
void run(const PhantomCommand& command, Context& context);

struct Invocation {
  std::variant<SegmentCommand, InfoCommand, DevicesCommand, PhantomCommand> command;
  int threads;
};

/// Nothing if help or the version was asked for, and has been printed. Throws usage errors.
std::optional<Invocation> parse_command_line(int argc, char** argv);

}  // namespace voxseg::app
