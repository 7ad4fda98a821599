// Where an atlas comes from: the program itself, a file, or label maps.
#pragma once

#include <functional>
#include <future>
#include <mutex>
#include <optional>

#include "core/base/parallel.hpp"
#include "core/fit/head/levels.hpp"
#include "core/run/context.hpp"

namespace voxseg::run {

/// In place of a file, for `--atlas`.
constexpr std::string_view kBrainAtlas = "brain";
constexpr std::string_view kNoAtlas = "none";

/// The file that `--atlas` names, if it names one.
std::optional<io::Path> atlas_file(const std::optional<io::Path>& choice);

/// The built-in atlas if there is no file.
AtlasLevels load_atlas(const std::optional<io::Path>& file);

/// A command's atlas, loaded once if any job asks for it. Any thread may.
class SharedAtlas {
 public:
  explicit SharedAtlas(const std::optional<io::Path>& choice) : file_(atlas_file(choice)) {}

  /// It loads while the caller goes on.
  void start();
  const AtlasLevels& get();

 private:
  std::optional<io::Path> file_;
  int threads_ = current_threads();
  std::once_flag once_;
  std::shared_future<AtlasLevels> loaded_;
};

struct AtlasRequest {
  std::vector<io::Path> maps;
  io::Path output;
  std::optional<std::string> source;
  bool overwrites = false;
};

/// `on_round` is told the rounds that are done, and how many there are.
void write_atlas(const AtlasRequest& request, Context& context,
                 const std::function<void(int, int)>& on_round);

}  // namespace voxseg::run
