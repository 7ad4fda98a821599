// What the command line asks for. Each command is run by the file of its name.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "app/context.hpp"
#include "app/device_choice.hpp"
#include "app/subject.hpp"
#include "core/options.hpp"
#include "core/phantom.hpp"

namespace voxseg::app {

/// What `segment` and `classify` both take.
struct LabellingCommand {
  SubjectRequest subject;
  std::optional<io::Path> model;
  io::Path output;
  std::optional<io::Path> report;
  DeviceRequest device;
};

struct SegmentCommand : LabellingCommand {
  /// If -k was given.
  std::optional<int> classes;
  std::optional<io::Path> save_model;
  SegmentOptions options;
};

struct ClassifyCommand : LabellingCommand {};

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
void run(const ClassifyCommand& command, Context& context);
void run(const InfoCommand& command, Context& context);
void run(const DevicesCommand& command, Context& context);
void run(const PhantomCommand& command, Context& context);

struct Invocation {
  std::variant<SegmentCommand, ClassifyCommand, InfoCommand, DevicesCommand, PhantomCommand>
      command;
  int threads;
};

/// Nothing if help or the version was asked for, and has been printed. Throws usage errors.
std::optional<Invocation> parse_command_line(int argc, char** argv);

}  // namespace voxseg::app
