// The kinds of value that options take.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <regex>

#include "app/option_names.hpp"
#include "core/io/descriptor.hpp"
#include "core/io/number_text.hpp"

namespace voxseg::app {

/// CLI::Range would let NaN through.
inline CLI::Validator real_within(double low, double high) {
  return {[=](const std::string& text) {
            const auto value = io::parse_number(text);
            return value && *value >= low && *value <= high
                       ? ""
                       : fmt::format("'{}' is not a number from {:g} to {:g}", text, low, high);
          },
          ""};
}

/// Also drops leading zeros, which CLI11 would take for octal.
inline CLI::Validator whole_within(std::uint64_t low, std::uint64_t high) {
  return {[=](std::string& text) {
            std::uint64_t value = 0;
            const char* end = text.data() + text.size();
            const auto [stop, error] = std::from_chars(text.data(), end, value);
            if (error != std::errc{} || stop != end || value < low || value > high) {
              return fmt::format("'{}' is not a whole number from {} to {}", text, low, high);
            }
            text = std::to_string(value);
            return std::string();
          },
          ""};
}

/// An option whose text is one of `choices`.
template <class Names, class Take>
CLI::Option* add_choice_function(CLI::App& app, const std::string& name, const Names& choices,
                                 const Take& take, const std::string& help) {
  std::string all;
  for (const auto& choice : choices) all.append(all.empty() ? "" : "|").append(choice.word);
  const auto choose = [name, choices, all, take](const std::string& text) {
    const auto found = std::ranges::find(choices, text, &Names::value_type::word);
    if (found == choices.end())
      throw CLI::ValidationError(name, "'" + text + "' is not one of " + all);
    take(found->value);
  };
  return app.add_option_function<std::string>(name, choose, help)->type_name(all);
}

template <class Target, class Names>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& target,
                        const Names& choices, const std::string& help) {
  return add_choice_function(
             app, name, choices, [&target](auto value) { target = value; }, help)
      ->default_str(std::string(word_for(choices, target)));
}

/// An unset shell variable must not pass for "no mask" or "no report".
inline std::string check_name(const std::string& text) {
  return text.empty() ? "the name is empty" : "";
}

template <class Target>
CLI::Option* add_path(CLI::App& app, const std::string& name, Target& path,
                      const std::string& help) {
  return app
      .add_option_function<std::string>(
          name, [&path](const std::string& text) { path = text; }, help)
      ->check(check_name)
      ->type_name("FILE");
}

inline CLI::Option* add_paths(CLI::App& app, const std::string& name, std::vector<io::Path>& paths,
                              const std::string& help) {
  return app
      .add_option_function<std::vector<std::string>>(
          name, [&paths](const auto& names) { paths.assign(names.begin(), names.end()); }, help)
      ->check(check_name)
      ->type_name("FILE");
}

inline std::size_t bytes_of(const std::string& name, const std::string& text) {
  std::smatch match;
  std::regex_match(text, match, std::regex("([0-9.]{1,20}) ?(?:([KMGT])I?)?B?", std::regex::icase));
  const auto power =
      match[2].matched
          ? std::string_view(" KMGT").find(static_cast<char>(std::toupper(*match[2].first)))
          : 0;
  const double bytes =
      std::ldexp(io::parse_number(match[1].str()).value_or(0), static_cast<int>(10 * power));
  if (bytes < 1 || bytes > 0x1p60)
    throw CLI::ValidationError(name, "'" + text + "' is not a size such as 64M or 2G");
  return static_cast<std::size_t>(bytes);
}

template <class Target>
CLI::Option* add_size(CLI::App& app, const std::string& name, Target& bytes,
                      const std::string& help) {
  return app
      .add_option_function<std::string>(
          name, [name, &bytes](const std::string& text) { bytes = bytes_of(name, text); }, help)
      ->type_name("SIZE");
}

}  // namespace voxseg::app
