// An option is one row. From the rows come the command line and its help, the option file's keys,
// the report's options, a batch's digest and the manual's tables.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/run/json.hpp"

namespace voxseg::run {

/// How many texts an option takes.
enum class Arity {
  /// "true" or "false".
  flag,
  one,
  /// One each time that it is named.
  repeated,
  several
};

/// A kind of value, bound to the variable that holds it. core/run/options/fields.hpp makes these.
struct Field {
  Arity arity;
  /// Stands for the value in the help: "FILE", or the choices.
  std::string placeholder;
  /// Checks one text, and stores its value. Throws a usage error without a remedy.
  std::function<void(const std::string&)> take;
  /// What the variable holds, but never a file's name. Needed if the option changes results.
  std::function<Json()> value = {};
  /// What the variable held at first, and what it may hold, if there is a short way to say so.
  std::string initial = {};
  std::string range = {};
};

/// What an option does to the results of a segmentation.
enum class Effect {
  none,
  /// It chooses data, so a batch's digest has it.
  data,
  /// The report has it too.
  setting
};

/// A heading of the help, and a table of the manual.
struct Group {
  std::string_view title = "Options";
  /// The page that explains it, from docs/.
  std::string_view page = {};
};

struct Option {
  /// What only some rows need to say. Other options are called by their names.
  struct Details {
    std::string_view letter = {};
    bool is_positional = false;
    bool is_required = false;
    /// A flag that has --no-NAME too.
    bool is_negatable = false;
    /// From the help and the manual.
    bool is_hidden = false;
    std::string_view needs = {};
    /// An earlier row.
    std::string_view excludes = {};
    /// A flag that is set with it.
    std::string_view implies = {};
    /// Markdown for the manual: a default that is no plain value, and what it adds to the help.
    std::string_view usual = {};
    std::string_view note = {};
  };

  /// Without dashes in front.
  std::string name;
  Field field;
  Effect effect;
  std::string help;
  Details details = {};
  Group group = {};

  /// As messages call it: "--beta", or "input".
  [[nodiscard]] std::string spelling() const { return details.is_positional ? name : "--" + name; }
};

/// The rows point into the request that they were made for.
using Options = std::vector<Option>;

void add_group(Options& table, Group group, Options rows);

/// The texts for each option that was given, by its name.
using Given = std::map<std::string, std::vector<std::string>>;

/// Stores the values in the order of the rows, however they were given. Throws a usage error that
/// names the option.
void set_options(const Options& table, const Given& given);

}  // namespace voxseg::run
