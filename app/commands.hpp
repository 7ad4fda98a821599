// What the command line asks for. Each command is run by the file of its name.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "app/context.hpp"
#include "app/device_choice.hpp"
#include "app/subject.hpp"
#include "core/base/model.hpp"
#include "core/fit/options.hpp"
#include "core/phantom/phantom.hpp"

namespace voxseg::app {

/// What `segment` and `classify` both take.
struct LabellingCommand {
  SubjectRequest subject;
  std::optional<io::Path> model;
  io::Path output;
  std::optional<io::Path> report;
  std::optional<io::Path> preview;
  std::optional<io::Path> colour_table;
  DeviceRequest device;
};

/// What only `segment` writes.
struct FurtherOutputs {
  std::optional<io::Path> model;
  std::map<Map, io::Path> maps;
};

struct SegmentCommand : LabellingCommand {
  /// If -k was given.
  std::optional<int> classes;
  FurtherOutputs further;
  SegmentOptions options;
  /// The preset's word or "", and its classes if it brings them.
  std::string preset;
  std::optional<Model> anchors;
};

struct ClassifyCommand : LabellingCommand {};

struct BatchCommand {
  std::vector<io::Path> items;
  std::optional<io::Path> list;
  /// Without inputs. Its output is the folder, and its further outputs are the endings of names.
  SegmentCommand each;
  std::size_t shard = 0;
  std::size_t shards = 1;
  bool force = false;
  bool only_merges = false;
  bool previews = true;
  std::optional<std::size_t> max_memory_bytes;
};

struct CompareCommand {
  io::Path first;
  io::Path second;
  std::optional<double> min_dice;
  bool json = false;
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
  std::optional<io::Path> fractions;
  std::optional<io::Path> bias_output;
  io::VoxelType type = io::VoxelType::int16;
  PhantomOptions options;
};

void run(const SegmentCommand& command, Context& context);
void run(const ClassifyCommand& command, Context& context);
void run(const BatchCommand& batch, Context& context);
void run(const CompareCommand& command, Context& context);
void run(const InfoCommand& command, Context& context);
void run(const DevicesCommand& command, Context& context);
void run(const PhantomCommand& command, Context& context);

struct Invocation {
  std::variant<SegmentCommand, ClassifyCommand, BatchCommand, CompareCommand, InfoCommand,
               DevicesCommand, PhantomCommand>
      command;
  int threads;
  std::optional<io::Path> config = std::nullopt;
  spdlog::level::level_enum log_level = spdlog::level::info;
};

/// Nothing if help or the version was asked for, and has been printed. Throws usage errors.
std::optional<Invocation> parse_command_line(int argc, char** argv);

}  // namespace voxseg::app
