// A BIDS dataset's participants.tsv.
#pragma once

#include <spdlog/logger.h>

#include <map>
#include <string>
#include <vector>

#include "core/io/descriptor.hpp"

namespace voxseg::run {

class Participants {
 public:
  /// The table says nothing about the labels, so a fault in it only gets a warning.
  Participants(const io::Path& dataset, spdlog::logger& log);
  /// From a table's text. Throws an input error.
  explicit Participants(const std::string& text);

  /// All but those of the participant and the session.
  [[nodiscard]] const std::vector<std::string>& headings() const { return headings_; }

  /// A cell of a table for each heading, given labels such as "01" and "pre". It is "n/a" where
  /// rows contradict each other.
  [[nodiscard]] std::vector<std::string> cells_of(const std::string& subject,
                                                  const std::string& session) const;

  /// Those that have no folder in the dataset, such as "sub-09".
  [[nodiscard]] const std::vector<std::string>& absent() const { return absent_; }

 private:
  struct Row {
    std::string session;
    std::vector<std::string> cells;
  };

  /// Gives each row its subject's label as the folders spell it.
  void match_folders(const io::Path& dataset, spdlog::logger& log);

  std::vector<std::string> headings_;
  std::map<std::string, std::vector<Row>> rows_;
  std::vector<std::string> absent_;
};

}  // namespace voxseg::run
