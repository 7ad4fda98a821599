#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "core/io/seal.hpp"
#include "core/run/batch/summary.hpp"
#include "core/view/palette.hpp"
#include "core/view/preview.hpp"

namespace voxseg::run {
namespace {

constexpr std::string_view kHead = R"(<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="script-src 'none'">
<title>voxseg batch</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; max-width: 75em; padding: 0 1em; color: #222; }
article { display: flex; flex-wrap: wrap; gap: 1.5em; border-top: 1px solid #ddd; padding: 1em 0; }
article > div { flex: 1 1 20em; overflow-wrap: anywhere; }
h3 { margin: 0 0 .5em; }
img { width: 44em; max-width: 100%; height: auto; }
td, th { padding: .1em .8em .1em 0; text-align: right; }
td:first-child, th:first-child { text-align: left; }
i { display: inline-block; width: .8em; height: .8em; margin-right: .5em; }
.failed { color: #b00020; white-space: pre-wrap; }
.unusual { color: #8a5300; }
</style>
<h1>voxseg batch</h1>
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

std::string title_of(const ClassSummary& row) {
  return row.name.empty() ? fmt::format("label {}", row.label) : escaped(row.name);
}

/// Where a label's volumes lie across the batch.
struct Usual {
  double median;
  double spread;
};

std::map<int, Usual> usual_volumes(const std::vector<ItemResult>& results) {
  constexpr std::size_t kLeastItems = 4;
  std::map<int, std::vector<double>> volumes;
  for (const ItemResult& result : results) {
    for (const ClassSummary& row : result.classes) volumes[row.label].push_back(row.volume_ml);
  }
  std::map<int, Usual> usual;
  for (auto& [label, all] : volumes) {
    if (all.size() < kLeastItems) continue;
    std::ranges::sort(all);
    const double median = all[all.size() / 2];
    for (double& volume : all) volume = std::abs(volume - median);
    std::ranges::sort(all);
    // Copies of one scan have no spread, and must not make every other scan unusual.
    usual[label] = {median, std::max(1.4826 * all[all.size() / 2], 0.03 * median)};
  }
  return usual;
}

/// "" if there is nothing unusual.
std::string remarks_on(const ItemResult& result, const std::map<int, Usual>& usual) {
  constexpr double kMostSpreads = 3.5;
  std::string remarks;
  for (const ClassSummary& row : result.classes) {
    const auto found = usual.find(row.label);
    if (found == usual.end()) continue;
    const auto [median, spread] = found->second;
    if (std::abs(row.volume_ml - median) <= kMostSpreads * spread) continue;
    remarks += fmt::format("<p class=\"unusual\">{} has {:.5g} ml, and the median is {:.5g}.</p>\n",
                           title_of(row), row.volume_ml, median);
  }
  return remarks;
}

std::string article_of(const ItemResult& result, const std::string& remarks, bool has_previews) {
  const Item& item = *result.item;
  std::string html = fmt::format("<article><div><h3>{}</h3>\n", escaped(item.name));
  if (result.failure)
    return html +
           fmt::format("<p class=\"failed\">{}</p></div></article>\n", escaped(*result.failure));
  html += "<table><tr><th>class<th>voxels<th>ml\n";
  for (const ClassSummary& row : result.classes) {
    html += fmt::format("<tr><td><i style=\"background:{}\"></i>{}<td>{}<td>{:.6g}\n",
                        view::hex_of(view::colour_of(row.label)), title_of(row), row.voxels,
                        row.volume_ml);
  }
  html += fmt::format(
      "</table>\n{}<p><a href=\"{}\">labels</a> · <a href=\"{}\">report</a></p></div>\n", remarks,
      url_of(item.file(kLabelsEnding)), url_of(item.file(kReportEnding)));
  if (has_previews) {
    html += fmt::format(
        R"(<a href="{0}"><img src="{0}" alt="preview" loading="lazy" width="{1}" height="{2}"></a>)",
        url_of(item.file(kPreviewEnding)), view::kPreviewWidth, view::kPreviewHeight);
  }
  return html + "</article>\n";
}

}  // namespace

std::string index_page(const std::vector<ItemResult>& results, bool has_previews,
                       const std::string& table_digests) {
  const std::map<int, Usual> usual = usual_volumes(results);
  constexpr std::array kTitles{"Failed", "Unusual volumes", "Done"};
  std::array<std::string, kTitles.size()> articles;
  std::array<std::size_t, kTitles.size()> counts{};
  std::size_t waiting = results.size();
  for (const ItemResult& result : results) {
    if (!result.failure && result.classes.empty()) continue;
    const std::string remarks = remarks_on(result, usual);
    const std::size_t section = result.failure ? 0 : (remarks.empty() ? 2 : 1);
    articles.at(section) += article_of(result, remarks, has_previews);
    ++counts.at(section);
    --waiting;
  }
  std::string page = fmt::format("<!DOCTYPE html>\n<!-- {}; tables{} -->\n{}", io::blank_seal(),
                                 table_digests, kHead);
  page += fmt::format("<p>{} items{}. All volumes: <a href=\"volumes.tsv\">volumes.tsv</a>.</p>\n",
                      results.size(),
                      waiting > 0 ? fmt::format(", {} of them not done yet", waiting) : "");
  for (std::size_t i = 0; i < kTitles.size(); ++i) {
    if (counts.at(i) > 0)
      page += fmt::format("<h2>{} ({})</h2>\n{}", kTitles.at(i), counts.at(i), articles.at(i));
  }
  return page + "</html>\n";
}

}  // namespace voxseg::run
