#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "core/base/digest.hpp"
#include "core/io/seal.hpp"
#include "core/run/batch/summary.hpp"
#include "core/view/palette.hpp"

namespace voxseg::run {
namespace {

constexpr std::string_view kStyle = R"(<style>
body { font: 15px/1.4 system-ui, sans-serif; margin: 1.5em; color: #222; }
table { border-collapse: collapse; }
th, td { padding: .4em .7em; text-align: right; vertical-align: top; border-bottom: 1px solid #ddd; }
thead th { position: sticky; top: 0; background: #f4f4f4; cursor: pointer; vertical-align: bottom; }
th button { all: unset; }
th button:focus-visible { outline: 2px solid; }
th[aria-sort=ascending] button::after { content: " ▲"; }
th[aria-sort=descending] button::after { content: " ▼"; }
tr > :nth-child(-n+2) { text-align: left; overflow-wrap: anywhere; min-width: 9em; max-width: 26em; }
td p { margin: 0 0 .3em; white-space: pre-wrap; }
img { display: block; object-fit: cover; object-position: top; }
i { display: inline-block; width: .8em; height: .8em; margin-right: .4em; }
.failed { color: #b00020; }
.warning { color: #555; }
.unusual { color: #8a5300; }
td.unusual { background: #fff0d6; font-weight: bold; }
</style>
)";

/// A click on a heading sorts by that column. Empty cells stay last.
constexpr std::string_view kScript = R"(
const body = document.querySelector("tbody");
const headings = [...document.querySelectorAll("thead th")];
const names = new Intl.Collator(undefined, {numeric: true});
headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...body.rows].map(row => ({row, name: row.cells[0].textContent, value: parseFloat(row.cells[column].dataset.value)}));
  rows.sort((a, b) => column === 0 ? sign * names.compare(a.name, b.name)
                                   : isNaN(a.value) - isNaN(b.value) || sign * (a.value - b.value) || 0);
  body.replaceChildren();
  for (const {row} of rows) body.append(row);
}));
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const std::size_t at = std::string_view("<>&\"'").find(c);
    html += at == std::string_view::npos
                ? std::string(1, c)
                : std::array{"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"}[at];
  }
  return html;
}

std::string url_of(const io::Path& path) {
  std::string url;
  for (const char c : path.native()) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain =
        std::isalnum(byte) != 0 || std::string_view("/-_.").find(c) != std::string::npos;
    url += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return url;
}

/// A column of volumes, and where they lie across the batch.
struct VolumeColumn {
  std::string title;
  /// 0 for none.
  int label;
  /// For each item; NaN where it has none.
  std::vector<double> ml;
  double median = NAN;
  double spread = NAN;

  [[nodiscard]] bool is_unusual(std::size_t item) const {
    constexpr double kMostSpreads = 3.5;
    return std::abs(ml[item] - median) > kMostSpreads * spread;
  }
};

void find_usual(VolumeColumn& column) {
  constexpr std::size_t kLeastItems = 4;
  std::vector<double> all = column.ml;
  std::erase_if(all, [](double ml) { return std::isnan(ml); });
  if (all.size() < kLeastItems) return;
  std::ranges::sort(all);
  column.median = all[all.size() / 2];
  for (double& ml : all) ml = std::abs(ml - column.median);
  std::ranges::sort(all);
  // Copies of one scan have no spread, and must not make every other scan unusual.
  column.spread = std::max(1.4826 * all[all.size() / 2], 0.03 * column.median);
}

/// The classes, then the cranium, then the structures.
std::vector<VolumeColumn> columns_of(const std::vector<ItemResult>& results) {
  std::map<std::pair<int, int>, VolumeColumn> columns;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto add = [&](int kind, int label, const std::string& name, double ml) {
      const std::string title = name.empty() ? fmt::format("label {}", label) : escaped(name);
      VolumeColumn& column =
          columns.try_emplace({kind, label}, VolumeColumn{title, label, {}}).first->second;
      if (column.title != title) column.title = fmt::format("label {}", label);
      column.ml.resize(results.size(), NAN);
      column.ml[i] = ml;
    };
    for (const ClassSummary& row : results[i].classes) add(0, row.label, row.name, row.volume_ml);
    if (const auto ml = results[i].intracranial_ml) add(1, 0, "intracranial", *ml);
    for (const ClassSummary& row : results[i].structures)
      add(2, row.label, row.name, row.volume_ml);
  }
  std::vector<VolumeColumn> all;
  for (auto& [key, column] : columns) find_usual(all.emplace_back(std::move(column)));
  return all;
}

/// From the worst.
enum class State { failed, unusual, warned, done };

State state_of(const ItemResult& result, std::size_t item,
               const std::vector<VolumeColumn>& columns) {
  if (result.failure) return State::failed;
  if (std::ranges::any_of(columns,
                          [&](const VolumeColumn& column) { return column.is_unusual(item); }))
    return State::unusual;
  return result.warnings.empty() ? State::done : State::warned;
}

std::string row_of(const ItemResult& result, std::size_t index,
                   const std::vector<VolumeColumn>& columns, bool has_previews) {
  const Item& item = *result.item;
  std::string remarks;
  std::string cells;
  const auto remark = [&](const char* kind, const std::string& html) {
    remarks += fmt::format("<p class=\"{}\">{}</p>", kind, html);
  };
  if (result.failure) remark("failed", "Failed: " + escaped(*result.failure));
  for (const VolumeColumn& column : columns) {
    const double ml = column.ml[index];
    const bool is_unusual = column.is_unusual(index);
    if (is_unusual)
      remark("unusual", fmt::format("Unusual: {} has {:.5g} ml, and the median is {:.5g}.",
                                    column.title, ml, column.median));
    cells += std::isnan(ml) ? "<td>"
                            : fmt::format("<td data-value=\"{}\"{}>{:.5g}", ml,
                                          is_unusual ? " class=\"unusual\"" : "", ml);
  }
  for (const std::string& warning : result.warnings)
    remark("warning", "Warning: " + escaped(warning));
  if (!result.failure)
    remarks += fmt::format(R"(<a href="{}">labels</a> · <a href="{}">report</a>)",
                           url_of(item.file(kLabelsEnding)), url_of(item.file(kReportEnding)));
  // The top of the preview, with its outlines.
  const std::string picture =
      result.failure
          ? "<td>"
          : fmt::format(
                R"(<td><a href="{0}"><img loading="lazy" src="{0}" alt="preview" width="570" height="170"></a>)",
                url_of(item.file(kPreviewEnding)));
  return fmt::format("<tr><th scope=\"row\">{}<td data-value=\"{}\">{}{}{}\n", escaped(item.name),
                     static_cast<int>(state_of(result, index, columns)), remarks,
                     has_previews ? picture : "", cells);
}

}  // namespace

std::string index_page(const std::vector<ItemResult>& results, bool has_previews,
                       const std::string& table_digests) {
  const std::vector<VolumeColumn> columns = columns_of(results);
  std::array<std::string, 4> rows;
  std::array<std::size_t, 4> counts{};
  std::size_t waiting = results.size();
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].failure && results[i].classes.empty()) continue;
    const auto state = static_cast<std::size_t>(state_of(results[i], i, columns));
    rows.at(state) += row_of(results[i], i, columns, has_previews);
    ++counts.at(state);
    --waiting;
  }
  std::string body = fmt::format(
      "<h1>voxseg batch</h1>\n<p>{} items: {} failed, {} with unusual volumes, {} more with "
      "warnings{}. Volumes are in ml, "
      "and also in <a href=\"volumes.tsv\">volumes.tsv</a>. A click on a heading sorts by it.</p>\n"
      "<table><thead><tr><th><button>name</button><th><button>remarks</button>{}",
      results.size(), counts[0], counts[1], counts[2],
      waiting > 0 ? fmt::format(", {} not done yet", waiting) : "",
      has_previews ? "<th>preview" : "");
  for (const VolumeColumn& column : columns) {
    const std::string swatch =
        column.label == 0
            ? ""
            : fmt::format("<i style=\"background:{}\"></i>", hex_of(view::colour_of(column.label)));
    body += fmt::format("<th><button>{}{}</button>", swatch, column.title);
  }
  body += fmt::format("\n<tbody>\n{}</table>\n", fmt::join(rows, ""));
  // No name can hold the digest of a text that holds it, so only this script runs.
  return fmt::format(
      "<!DOCTYPE html>\n<!-- {0}; tables{1} -->\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"script-src 'nonce-{2}'\">\n"
      "<title>voxseg batch</title>\n{3}{4}<script nonce=\"{2}\">{5}</script>\n</html>\n",
      io::blank_seal(), table_digests, Digest().add(body).text(), kStyle, body, kScript);
}

}  // namespace voxseg::run
