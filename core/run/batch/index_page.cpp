#include "core/run/batch/index_page.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/base/digest.hpp"
#include "core/io/seal.hpp"
#include "core/run/batch/ranking.hpp"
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

std::string remarks_on(const ItemResult& result, const Standing& standing,
                       const std::vector<VolumeColumn>& columns) {
  // A fit that has gone wrong has tens of unusual structures, whose cells are marked too.
  constexpr std::size_t kMostNamed = 3;
  std::string remarks;
  const auto remark = [&](const char* kind, const std::string& text) {
    remarks += fmt::format("<p class=\"{}\">{}</p>", kind, escaped(text));
  };
  if (result.failure) {
    remark("failed", "Failed: " + *result.failure);
    return remarks;
  }
  if (standing.has_low_quality) remark("unusual", "Unusual: its quality is far below the others'.");
  if (standing.is_noisy)
    remark("unusual",
           "Unusual: its tissues are more uneven than the others', as with noise or motion.");
  for (const auto& [column, expected_ml] :
       std::span(standing.unusual).first(std::min(standing.unusual.size(), kMostNamed))) {
    remark("unusual",
           fmt::format("Unusual: {} has {:.5g} ml, where the others suggest {:.5g}.",
                       columns[column].title, columns[column].ml[standing.item], expected_ml));
  }
  for (const std::string& warning : result.warnings) remark("warning", "Warning: " + warning);
  return remarks + fmt::format(R"(<a href="{}">labels</a> · <a href="{}">report</a>)",
                               url_of(result.item.file(kLabelsEnding)),
                               url_of(result.item.file(kReportEnding)));
}

std::string number_html(double value, int digits, bool is_unusual) {
  return std::isnan(value) ? "<td>"
                           : fmt::format("<td data-value=\"{}\"{}>{:.{}g}", value,
                                         is_unusual ? " class=\"unusual\"" : "", value, digits);
}

/// The top of the preview, with its outlines.
std::string picture_of(const ItemResult& result) {
  if (!result.has_file(kPreviewEnding)) return "<td>";
  return fmt::format(
      R"(<td><a href="{0}"><img loading="lazy" src="{0}" alt="preview" width="570" height="170"></a>)",
      url_of(result.item.file(kPreviewEnding)));
}

std::string table_of(const std::vector<ItemResult>& results, const std::vector<Standing>& standings,
                     const std::vector<VolumeColumn>& columns) {
  const bool has_previews = std::ranges::any_of(
      results, [](const ItemResult& own) { return own.has_file(kPreviewEnding); });
  const bool has_quality =
      std::ranges::any_of(results, [](const ItemResult& own) { return own.quality.has_value(); });
  std::string html = fmt::format(
      "<table><thead><tr><th><button>name</button><th><button>remarks</button>{}{}",
      has_previews ? "<th>preview" : "", has_quality ? "<th><button>quality</button>" : "");
  for (const VolumeColumn& column : columns) {
    const std::string swatch =
        column.label == 0
            ? ""
            : fmt::format("<i style=\"background:{}\"></i>", hex_of(view::colour_of(column.label)));
    html += fmt::format("<th><button>{}{}</button>", swatch, escaped(column.title));
  }
  html += "\n<tbody>\n";
  for (std::size_t rank = 0; const Standing& standing : standings) {
    const ItemResult& result = results[standing.item];
    html += fmt::format("<tr><th scope=\"row\">{}<td data-value=\"{}\">{}",
                        escaped(result.item.name), rank++, remarks_on(result, standing, columns));
    if (has_previews) html += picture_of(result);
    if (has_quality) html += number_html(result.quality.value_or(NAN), 2, standing.has_low_quality);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      html += number_html(columns[i].ml[standing.item], 5,
                          std::ranges::count(standing.unusual, i, &UnusualVolume::column) > 0);
    }
    html += "\n";
  }
  return html + "</table>\n";
}

}  // namespace

std::string index_page(const std::vector<ItemResult>& results, const std::string& table_digests) {
  const std::vector<VolumeColumn> columns = volume_columns(results);
  const std::vector<Standing> standings = rank_items(results, columns);
  std::size_t failed = 0;
  std::size_t unusual = 0;
  std::size_t warned = 0;
  for (const Standing& standing : standings) {
    if (results[standing.item].failure) {
      ++failed;
    } else if (standing.is_unusual()) {
      ++unusual;
    } else if (!results[standing.item].warnings.empty()) {
      ++warned;
    }
  }
  const std::size_t waiting = results.size() - standings.size();
  const std::string body = fmt::format(
      "<h1>voxseg batch</h1>\n<p>{} items: {} failed, {} are unusual, {} more have warnings{}. The "
      "first rows are the ones to look at. Volumes are in ml, and also in <a "
      "href=\"subjects.tsv\">subjects.tsv</a>. A click on a heading sorts by it.</p>\n{}{}",
      results.size(), failed, unusual, warned,
      waiting > 0 ? fmt::format(", {} not done yet", waiting) : "",
      mixes_settings(results)
          ? "<p class=\"unusual\">They were not all made with the same options and version.</p>\n"
          : "",
      table_of(results, standings, columns));
  // No name can hold the digest of a text that holds it, so only this script runs.
  return fmt::format(
      "<!DOCTYPE html>\n<!-- {0}{6}{1} -->\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"script-src 'nonce-{2}'\">\n"
      "<title>voxseg batch</title>\n{3}{4}<script nonce=\"{2}\">{5}</script>\n</html>\n",
      io::blank_seal(), table_digests, Digest().add(body).text(), kStyle, body, kScript,
      io::kTablesMark);
}

}  // namespace voxseg::run
