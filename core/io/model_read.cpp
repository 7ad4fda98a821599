#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "core/base/limits.hpp"
#include "core/base/lower_case.hpp"
#include "core/base/triangle.hpp"
#include "core/io/byte_source.hpp"
#include "core/io/model_file.hpp"
#include "core/io/text.hpp"
#include "core/math/lookup.hpp"

namespace voxseg::io {
namespace {

using Json = nlohmann::json;

/// Short, and fit for a terminal.
std::string shown(const Json& value) {
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() > 40 ? text.substr(0, 37) + "..." : text;
}

bool may_mean_weight(const std::string& key) {
  return std::ranges::any_of(
      std::array{"wei", "wie", "prior", "prob", "propor", "fraction", "share", "mix"},
      [&](const char* start) { return lower_case(key).starts_with(start); });
}

/// One entry of "classes".
class Entry {
 public:
  Entry(const Json& fields, std::size_t index)
      : fields_(fields), name_(fmt::format("class {}", index + 1)) {
    if (fields.contains("label")) name_ += fmt::format(" (label {})", shown(fields["label"]));
  }

  [[nodiscard]] Error fault(const std::string& field, const std::string& cause,
                            const std::string& remedy) const {
    return input_error(fmt::format("{}: \"{}\" {}", name_, field, cause), remedy);
  }

  [[nodiscard]] int label() const {
    const double value = number("label", field("label"));
    if (value < 1 || value > kMaxLookupClasses || value != std::floor(value)) {
      throw fault("label", "is not a whole number from 1 to 65535",
                  "Change it; 0 stands for no class");
    }
    return static_cast<int>(value);
  }

  /// On one line. Anything but text is no name.
  [[nodiscard]] std::string name() const {
    if (!fields_.contains("name") || !fields_["name"].is_string()) return "";
    auto text = fields_["name"].get<std::string>();
    std::ranges::replace_if(
        text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
    return text;
  }

  [[nodiscard]] double weight() const {
    const double value = number("weight", field("weight"));
    if (value < 0) throw fault("weight", "is negative", "Give the class's share of the voxels");
    return value;
  }

  /// `channels` is 0 while they are not known.
  [[nodiscard]] std::vector<double> mean(std::size_t channels) const {
    std::vector<double> values = numbers("mean", field("mean"), channels);
    if (values.empty() || values.size() > kMaxChannels) {
      throw fault("mean", fmt::format("has {} values", values.size()),
                  "Give one for each of 1 to 64 channels");
    }
    return values;
  }

  [[nodiscard]] std::vector<double> variances(std::size_t channels) const {
    std::vector<double> values = numbers("variance", field("variance"), channels);
    if (const double least = std::ranges::min(values); least <= 0) {
      throw fault("variance", fmt::format("holds {}, which is not positive", least),
                  "Give each channel some spread");
    }
    return values;
  }

  [[nodiscard]] std::vector<double> covariance(std::size_t channels) const {
    const Json& rows = field("covariance");
    if (rows.size() != channels) {
      throw fault("covariance", fmt::format("is not a matrix of {0} by {0}", channels),
                  "Give a list of rows, one for each channel");
    }
    std::vector<std::vector<double>> matrix;
    for (const Json& row : rows) matrix.push_back(numbers("covariance", row, channels));
    Triangle lower(channels);
    for (std::size_t i = 0; i < channels; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        lower(i, j) = matrix[i][j];
        if (std::abs(matrix[i][j] - matrix[j][i]) >
            1e-5 * std::sqrt(matrix[i][i]) * std::sqrt(matrix[j][j])) {
          throw fault("covariance",
                      fmt::format("is not symmetric in row {}, column {}", i + 1, j + 1),
                      "Make the two halves agree");
        }
      }
    }
    if (!is_positive_definite(lower)) {
      throw fault("covariance", "is not positive definite",
                  "Check it, or add a little to its diagonal");
    }
    return lower.values(true);
  }

 private:
  [[nodiscard]] const Json& field(const std::string& key) const {
    if (!fields_.contains(key)) throw fault(key, "is missing", "Add it");
    return fields_[key];
  }

  [[nodiscard]] double number(const std::string& key, const Json& value) const {
    if (!value.is_number())
      throw fault(key, "holds " + shown(value) + ", which is not a number", "Write a plain number");
    return value.get<double>();
  }

  /// A lone number stands for a list of one.
  [[nodiscard]] std::vector<double> numbers(const std::string& key, const Json& list,
                                            std::size_t count) const {
    if (!list.is_array()) return numbers(key, Json::array({number(key, list)}), count);
    if (count > 0 && list.size() != count) {
      throw fault(key, fmt::format("has {} values, and the first mean has {}", list.size(), count),
                  "Give one for each channel");
    }
    std::vector<double> values;
    values.reserve(list.size());
    for (const Json& value : list) values.push_back(number(key, value));
    return values;
  }

  const Json& fields_;
  std::string name_;
};

/// Takes each class from the parser as it ends, so that a large table is never held as JSON, and
/// knows where the parser is when that fails.
class Collector {
 public:
  explicit Collector(std::vector<std::string>& warnings) : warnings_(warnings) {}

  /// Returns whether the parser is to keep what it has just parsed.
  bool take(int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    constexpr int kDeepest = 64;
    constexpr std::size_t kMostHeld = 1 << 18;
    if (depth > kDeepest || ++held_ > kMostHeld) {
      throw input_error(place() + (depth > kDeepest ? "it is nested too deeply for a model"
                                                    : "it has too many values for a model"),
                        "Check that it is the right file");
    }
    if (depth == 2 && event == Event::object_start) held_before_class_ = held_ - 1;
    if (event == Event::key && depth == 1) {
      if (!sections_.insert(section_ = parsed).second) throw repeated(section_);
    }
    if (section_ != "classes") return true;
    if (event == Event::key && depth == 3) {
      if (!fields_.insert(field_ = parsed).second) throw repeated(field_);
    }
    if (depth != 2 || event == Event::object_start || event == Event::array_start) return true;
    if (event != Event::object_end) {
      throw input_error(place() + "\"classes\" must be a list of objects",
                        "Write each class as {\"label\": 1, ...}");
    }
    // The format may come last, and a later one may mean other things by a class.
    try {
      if (!first_fault_) add(parsed);
    } catch (const Error& error) {
      first_fault_ = error;
    }
    ++entries_;
    held_ = held_before_class_;
    fields_.clear();
    field_.clear();
    return false;
  }

  /// Such as `class 2, at or after "mean": `.
  [[nodiscard]] std::string place() const {
    if (section_ != "classes") return "";
    return fmt::format("class {}{}: ", entries_ + 1,
                       field_.empty() ? "" : ", at or after " + shown(field_));
  }

  Model finish(const Json& top) {
    if (top.contains("format") && top["format"] != 1) {
      throw input_error(
          "its \"format\" is " + shown(top["format"]) + ", and this voxseg reads format 1",
          "Correct it, or use a newer voxseg");
    }
    if (first_fault_) throw Error(*first_fault_);
    if (model_.classes.empty())
      throw input_error("it has no \"classes\"", "Give a model as --save-model writes it");
    if (const auto key = std::ranges::find_if(sections_, may_mean_weight);
        !has_weights_ && key != sections_.end()) {
      throw input_error("no class has a \"weight\", and " + shown(*key) + " may be meant for that",
                        "Give each class its own, or remove it");
    }
    const Json shape = top.value("covariance", Json());
    check_shape(shape.is_string() ? Json(lower_case(shape)) : shape);
    if (std::ranges::max(model_.classes, {}, &Gaussian::weight).weight == 0) {
      throw input_error("every class has the \"weight\" 0",
                        "Leave the weights out, or give some class more");
    }
    std::ranges::sort(model_.classes, {}, &Gaussian::label);
    return std::move(model_);
  }

 private:
  [[nodiscard]] Error repeated(const std::string& key) const {
    return input_error((fields_.empty() ? "" : place()) + shown(key) + " is given twice",
                       "Remove one");
  }

  void check_shape(const Json& stated) const {
    if (stated.is_null()) return;
    if (stated != "diagonal" && stated != "full" && stated != "tied") {
      throw input_error("its \"covariance\" is " + shown(stated), R"(Write "diagonal" or "full")");
    }
    if ((stated != "diagonal") != model_.is_full) {
      throw input_error(
          fmt::format("class 1: \"{}\" is missing, which a {} model needs",
                      model_.is_full ? "variance" : "covariance", shown(stated)),
          R"(Give a "diagonal" model variances, and a "full" one covariance matrices)");
    }
  }

  void add(const Json& fields) {
    const Entry entry(fields, entries_);
    if (entries_ == 0) {
      model_.is_full = fields.contains("covariance");
      has_weights_ = fields.contains("weight");
    }
    if (fields.contains("covariance") && fields.contains("variance")) {
      throw entry.fault("variance", "stands beside \"covariance\"", "Remove one");
    }
    if (fields.contains("weight") != has_weights_) {
      throw entry.fault("weight", has_weights_ ? "is missing" : "is given, but not for class 1",
                        "Give every class a weight, or none");
    }
    Gaussian gaussian{entry.label(),
                      has_weights_ ? entry.weight() : 1,
                      entry.mean(entries_ == 0 ? 0 : model_.channels()),
                      {},
                      entry.name()};
    const std::size_t channels = gaussian.mean.size();
    gaussian.covariance = model_.is_full ? entry.covariance(channels) : entry.variances(channels);
    if (!labels_.insert(gaussian.label).second) {
      throw entry.fault("label", "belongs to an earlier class too", "Give each class its own");
    }
    model_.classes.push_back(std::move(gaussian));
    for (const std::string& key : fields_) {
      if (!has_weights_ && may_mean_weight(key)) {
        throw entry.fault("weight", "is missing, and " + shown(key) + " may be meant for it",
                          "Correct its name, or remove it");
      }
      if (warnings_.size() < 20 && known_.insert(key).second)
        warnings_.push_back(fmt::format("class {}: {} is not a field of a class, and is ignored",
                                        entries_ + 1, shown(key)));
    }
  }

  std::vector<std::string>& warnings_;
  Model model_;
  bool has_weights_ = false;
  std::size_t entries_ = 0;
  /// What the parser has met and not yet let go of.
  std::size_t held_ = 0;
  std::size_t held_before_class_ = 0;
  std::optional<Error> first_fault_;
  std::set<int> labels_;
  std::set<std::string> known_{"label",      "weight", "mean",   "variance",
                               "covariance", "name",   "comment"};
  /// The keys so far, and the last: at the top, and in the present class.
  std::set<std::string> sections_;
  std::string section_;
  std::set<std::string> fields_;
  std::string field_;
};

Model parse_model(const std::string& text, std::vector<std::string>& warnings) {
  Collector collector(warnings);
  const auto take = [&](int depth, Json::parse_event_t event, Json& parsed) {
    return collector.take(depth, event, parsed);
  };
  try {
    const Json top = Json::parse(text, take, true, true);
    return collector.finish(top.is_object() ? top : Json::object());
  } catch (const Json::parse_error& error) {
    const std::string_view before = std::string_view(text).substr(0, error.byte - 1);
    const std::string fault = error.byte > text.size() ? "it ends too early" : "it is not JSON";
    throw input_error(fmt::format("{}{}, at line {}", collector.place(), fault,
                                  1 + std::ranges::count(before, '\n')),
                      "Check the commas, brackets and double quotes there, and that no number is "
                      "NaN or infinite");
  } catch (const Json::out_of_range&) {
    throw input_error(collector.place() + "a number is too large", "Correct it");
  }
}

}  // namespace

Model read_model(const Path& path, std::vector<std::string>& warnings) {
  // Its bytes, its text and its classes are held at one time.
  const auto most_bytes = static_cast<std::size_t>(memory_limit() / 4);
  return concerning(path, [&] { return parse_model(read_text_file(path, most_bytes), warnings); });
}

}  // namespace voxseg::io
