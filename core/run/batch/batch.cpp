#include "core/run/batch/batch.hpp"

#include <set>

#include "core/base/digest.hpp"
#include "core/io/byte_source.hpp"
#include "core/io/model_file.hpp"
#include "core/io/seal.hpp"
#include "core/run/atlas_files.hpp"
#include "core/run/batch/bids.hpp"
#include "core/run/batch/records.hpp"
#include "core/run/batch/summary.hpp"
#include "core/run/labelling.hpp"
#include "core/run/resolve.hpp"
#include "core/run/unsealed.hpp"
#include "core/view/palette.hpp"

namespace voxseg::run {
namespace {

std::vector<Item> gather_items(const BatchRequest& batch, Context& context) {
  std::vector<Item> items;
  const auto add = [&](const std::vector<Item>& more) {
    items.insert(items.end(), more.begin(), more.end());
  };
  for (const io::Path& path : batch.items)
    add(is_bids_dataset(path) ? bids_items(path, batch.each.preset)
                              : std::vector{Item{"", {path}}});
  if (batch.list) add(read_list(*batch.list, context));
  return items;
}

bool is_bids(const BatchRequest& batch) {
  return std::ranges::any_of(batch.items, is_bids_dataset);
}

/// For each table that the items' own are joined into, their ending.
std::map<io::Path, io::Path> joined_tables(const BatchRequest& batch) {
  const FurtherOutputs& endings = batch.each.further;
  std::map<io::Path, io::Path> tables;
  if (endings.component_table) tables["components.tsv"] = *endings.component_table;
  if (endings.slice_table) tables["slices.tsv"] = *endings.slice_table;
  return tables;
}

/// What is written about all the items.
std::vector<Output> summaries_of(const BatchRequest& batch) {
  std::vector<Output> outputs;
  for (const char* name :
       {"volumes.tsv", "failures.tsv", "index.html", "labels.txt", "labels.ctbl"})
    outputs.push_back({batch.each.output / name, Role::other});
  if (is_bids(batch)) outputs.push_back({batch.each.output / "dseg.tsv", Role::other});
  for (const auto& [name, ending] : joined_tables(batch))
    outputs.push_back({batch.each.output / name, Role::other});
  return outputs;
}

void check_summaries(const std::vector<Item>& items, const BatchRequest& batch, Context& context) {
  const io::Path page = batch.each.output / "index.html";
  std::error_code ignored;
  const std::string digests =
      is_regular_file(page, ignored) ? io::open_file(page)->read_text(1024) : "";
  const std::vector<Output> outputs = summaries_of(batch);
  for (const Output& output : outputs) {
    if (is_regular_file(output.path, ignored) &&
        digests.find(io::digest_of_files({output.path})) != std::string::npos)
      context.outputs.approve(output.path);
  }
  // No copy is kept of what has the paths that pseudonyms stand for.
  for (const Output& output :
       {Output{page, Role::other}, {batch.each.output / "failures.tsv", Role::other}}) {
    if (std::ranges::any_of(items, &Item::has_pseudonym) &&
        !exists(io::seal_beside(output.path), ignored) &&
        origin_of_unsealed(output, {}) != Origin::other)
      context.outputs.approve(output.path);
  }
  check_replaceable(outputs, batch.each.overwrites, context);
}

/// One item's labels must not become another's input, nor a table replace the list.
void check_inputs_survive(const std::vector<Item>& items, const BatchRequest& batch) {
  std::vector<io::Path> outputs = paths_of(summaries_of(batch));
  std::vector<io::Path> inputs;
  if (batch.list) inputs.push_back(*batch.list);
  for (const Item& item : items) {
    std::ranges::copy(paths_of(outputs_of(item, batch)), std::back_inserter(outputs));
    std::ranges::copy(item.inputs, std::back_inserter(inputs));
    for (const auto& path : {item.mask, item.ignore}) {
      if (path) inputs.push_back(*path);
    }
    std::ranges::copy(item.priors, std::back_inserter(inputs));
  }
  io::check_not_inputs(outputs, inputs);
}

}  // namespace

Batch::Batch(const BatchRequest& request, Context& context) : request_(request), context_(context) {
  const io::Path& folder = request.each.output;
  // These would fail every item alike.
  check_thresholds(request.each);
  may_use_atlas(request.each);
  if (const auto atlas = atlas_file(request.each.atlas)) load_atlas(atlas);
  if (std::vector<std::string> warnings; request.each.model)
    io::read_model(*request.each.model, warnings);
  items_ = gather_items(request, context);
  const std::vector<bool> is_given = name_items(items_, request, context);
  io::make_folder(folder);
  if (is_bids(request)) check_is_derivatives(folder);
  io::make_folder(state_folder(folder));
  // Once the names are claimed, no other run can take them unseen.
  if (const Token lock = lock_folder(folder); !request.only_merges)
    claims_.emplace(claim_names(own_items(), request));
  avoid_taken_names(items_, is_given, request, context);
  check_inputs_survive(items_, request);
  const std::vector<const Item*> own =
      request.only_merges ? std::vector<const Item*>() : own_items();
  for_pieces(own.size(), 1,
             [&](Range one) { check_item_outputs(*own[one.begin], request, context); });

  const Token lock = lock_folder(folder);
  check_summaries(items_, request, context);
  if (is_bids(request)) describe_derivatives(folder, context.outputs);
  std::set<io::Path> folders{folder, state_folder(folder)};
  for (const Item* item : own) folders.insert(folder / item->folder);
  for (const io::Path& each : folders) io::live_temporaries(each, ".part", std::chrono::hours(1));
}

std::vector<const Item*> Batch::own_items() const {
  std::vector<const Item*> own;
  for (std::size_t i = request_.shard.index; i < items_.size(); i += request_.shard.count)
    own.push_back(&items_[i]);
  return own;
}

Tally Batch::run(const OnItem& on_item) {
  return run_items(request_, own_items(), context_, [&](const ItemEnd& end, const Tally& tally) {
    claims_.value().touch();
    on_item(end, tally);
  });
}

// Each shard writes these in turn, so the last one leaves them complete.
std::size_t Batch::write_summaries() {
  const io::Path& folder = request_.each.output;
  io::PendingOutputs& outputs = context_.outputs;
  std::optional<Token> lock;
  // A merge reads every scan, which is too long to keep others waiting.
  if (!request_.only_merges) lock.emplace(lock_folder(folder));
  const std::vector<ItemResult> results = collect_results(items_, request_);
  if (!lock) lock.emplace(lock_folder(folder));
  std::map<int, std::string> names;
  for (const ItemResult& result : results) {
    for (const ClassSummary& row : result.classes) {
      // A label that means different tissues in different items gets no name.
      if (std::string& name = names.emplace(row.label, row.name).first->second; name != row.name)
        name.clear();
    }
  }
  if (request_.only_merges && names.empty() &&
      std::ranges::none_of(results, &ItemResult::is_stale)) {
    throw Error(Fault::input, folder, "it has no results for these items with these options",
                "Give --merge with the command that the shards ran");
  }
  std::string digests;
  const auto write = [&](const io::Path& name, const std::string& table) {
    outputs.write(folder / name, table);
    digests += " " + Digest().add(table).text();
  };
  write("failures.tsv", failures_table(results));
  if (std::error_code ignored; !names.empty() || !exists(folder / "volumes.tsv", ignored)) {
    write("volumes.tsv", volumes_table(results, request_.each));
    for (const auto& [name, ending] : joined_tables(request_))
      write(name, joined_table(results, folder, ending));
    for (const io::Path name : {"labels.txt", "labels.ctbl", "dseg.tsv"}) {
      if (name != "dseg.tsv" || is_bids(request_)) write(name, view::colour_table(names, name));
    }
    outputs.write(folder / "index.html", index_page(results, request_.previews, digests));
  } else {
    context_.warn(
        "no item has results, so volumes.tsv and index.html are left as an earlier run wrote them");
  }
  outputs.commit();
  const auto missing = static_cast<std::size_t>(std::ranges::count_if(
      results, [](const ItemResult& result) { return result.classes.empty(); }));
  if (request_.only_merges && missing > 0) {
    context_.log.error(
        "{} of the {} items have failed, or are not done from these scans with these options",
        missing, items_.size());
  }
  context_.log.info("see {}", (folder / (names.empty() ? "failures.tsv" : "index.html")).string());
  return missing;
}

}  // namespace voxseg::run
