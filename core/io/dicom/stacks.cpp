#include "core/io/dicom/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/base/error.hpp"

namespace voxseg::io::dicom {
namespace {

using Slices = std::vector<Slice>;

/// Remembers files, to recognise one that was copied, exported again or recompressed.
class Repeats {
 public:
  bool is_new(const File& file) {
    const Frame& first = file.frames.front();
    auto& earlier = seen_[{file.series_uid, first.position}];
    const bool repeated = std::any_of(earlier.begin(), earlier.end(), [&](const File* other) {
      const Frame& other_first = other->frames.front();
      if (first.contrast != other_first.contrast || first.moment != other_first.moment ||
          first.steps != other_first.steps) {
        return false;
      }
      // Some anonymisers give every file one UID, so that alone proves nothing.
      const bool same_uid = !file.instance_uid.empty() && file.instance_uid == other->instance_uid;
      const bool same_number = file.instance_number == other->instance_number;
      return file.fingerprint == other->fingerprint ? same_uid || same_number
                                                    : same_uid && file.syntax != other->syntax;
    });
    if (!repeated) earlier.push_back(&file);
    return !repeated;
  }

 private:
  std::map<std::pair<std::string, Vector3>, std::vector<const File*>> seen_;
};

/// The runs of slices that lie at one position.
std::vector<Slices> by_position(const Slices& rising) {
  const Frame& first = rising.front().frame();
  const Vector3 normal = normal_of(first.steps);
  const double same_within = 0.02 * std::min(length(first.steps[0]), first.thickness);
  std::vector<Slices> runs;
  for (const Slice& slice : rising) {
    if (runs.empty() ||
        dot(normal, slice.frame().position - runs.back().front().frame().position) > same_within) {
      runs.emplace_back();
    }
    runs.back().push_back(slice);
  }
  return runs;
}

bool has_repeats(const Slices& rising) {
  return by_position(rising).size() < rising.size();
}

template <class Key>
std::vector<Slices> split_by(const Slices& slices, const Key& key_of) {
  std::map<decltype(key_of(slices.front())), Slices> groups;
  for (const Slice& slice : slices) groups[key_of(slice)].push_back(slice);
  std::vector<Slices> parts;
  parts.reserve(groups.size());
  for (auto& [key, group] : groups) parts.push_back(std::move(group));
  return parts;
}

auto order_of(const Slice& slice) {
  return std::tie(slice.frame().dimensions, slice.frame().moment, slice.file->instance_number,
                  slice.index);
}

Error at_one_position(const Slice& a, const Slice& b, const std::string& cause,
                      const std::string& remedy) {
  return input_error("two different images lie at one position, and " + cause, remedy)
      .followed_by(fmt::format(" They are {} and {}.", name_of(a), name_of(b)));
}

/// Slices of one contrast.
std::vector<Slices> split_in_time(const Slices& rising) {
  std::vector<Slices> runs = by_position(rising);
  const auto by_size = [](const Slices& a, const Slices& b) { return a.size() < b.size(); };
  const auto [fewest, most] = std::minmax_element(runs.begin(), runs.end(), by_size);
  if (fewest->size() == most->size()) {
    std::vector<Slices> volumes(most->size());
    for (Slices& run : runs) {
      std::ranges::stable_sort(run, {}, order_of);
      if (const auto tie = std::ranges::adjacent_find(run, {}, order_of); tie != run.end()) {
        throw at_one_position(tie[0], tie[1], "nothing in them says which volume each belongs to",
                              "Put each volume's files in a folder of their own");
      }
      for (std::size_t i = 0; i < run.size(); ++i) volumes[i].push_back(run[i]);
    }
    return volumes;
  }
  // Volumes of different lengths can be told apart only where the files number them.
  for (std::size_t which = 0; which < Frame{}.moment.size(); ++which) {
    auto volumes =
        split_by(rising, [&](const Slice& slice) { return slice.frame().moment[which]; });
    if (volumes.size() == most->size() &&
        std::none_of(volumes.begin(), volumes.end(), has_repeats)) {
      return volumes;
    }
  }
  throw at_one_position(
      most->front(), most->back(), "other positions have fewer",
      "Move the file that does not belong out of the folder, or restore those that are missing");
}

/// By the direction of diffusion, where each has every position. The volumes keep their order in
/// time.
std::vector<Slices> split_one_contrast(const Slices& rising) {
  const std::vector<Slices> parts =
      split_by(rising, [](const Slice& slice) { return slice.frame().diffusion; });
  const std::size_t positions = by_position(rising).size();
  if (parts.size() == 1 || std::ranges::any_of(parts, [&](const Slices& part) {
        return by_position(part).size() != positions;
      }))
    return split_in_time(rising);
  std::vector<Slices> volumes;
  for (const Slices& part : parts)
    std::ranges::move(split_in_time(part), std::back_inserter(volumes));
  std::ranges::stable_sort(volumes, {},
                           [](const Slices& volume) { return order_of(volume.front()); });
  return volumes;
}

/// A few slices in each of several planes that cross, whatever the series calls itself. With a
/// doubtful name, either will do.
bool is_scout(const std::vector<Stack>& series) {
  constexpr std::size_t kMostSlices = 9;
  const auto normal = [](const Stack& stack) {
    return normal_of(stack.slices.front().frame().steps);
  };
  const auto crossing = std::ranges::count_if(series, [&](const Stack& stack) {
    return std::abs(dot(normal(stack), normal(series.front()))) < 0.5;
  });
  const bool has_few = std::ranges::all_of(series, [&](const Stack& stack) {
    return stack.slices.size() <= (crossing > 1 ? 3 : 1) * kMostSlices;
  });
  return series.front().first_file().may_be_scout ? has_few || crossing > 1
                                                  : has_few && crossing > 0;
}

/// A lone image beside a stack of them is a scout or a reference image.
void mark_lone_images(std::vector<Stack>& stacks) {
  const bool has_stack = std::ranges::any_of(stacks, [](const Stack& stack) {
    return stack.slices.size() > 1 && !stack.is_incidental && !stack.first_file().refusal;
  });
  for (Stack& stack : stacks)
    stack.is_incidental |= has_stack && stack.slices.size() == 1 && !stack.first_file().refusal;
}

std::vector<Stack> stacks_of(const std::vector<const File*>& series, const std::string& id) {
  std::vector<Stack> stacks;
  for (const File* file : series) {
    for (std::size_t index = 0; index < file->frames.size(); ++index) {
      const Slice slice{file, index};
      auto stack = std::find_if(stacks.begin(), stacks.end(),
                                [&](const Stack& other) { return belongs_in(other, slice); });
      if (stack == stacks.end()) stack = stacks.emplace(stack);
      stack->slices.push_back(slice);
    }
  }
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    Slices& slices = stacks[i].slices;
    const Vector3 normal = normal_of(slices.front().frame().steps);
    std::stable_sort(slices.begin(), slices.end(), [&](const Slice& a, const Slice& b) {
      return dot(normal, a.frame().position) < dot(normal, b.frame().position);
    });
    stacks[i].id = stacks.size() > 1 ? fmt::format("{}:{}", id, i + 1) : id;
  }
  const bool is_all_scout = !series.front()->refusal && is_scout(stacks);
  for (Stack& stack : stacks)
    stack.is_incidental = is_all_scout || stack.first_file().is_incidental;
  return stacks;
}

}  // namespace

std::string name_of(const Slice& slice) {
  const std::string name = shown_name(Path(slice.file->path).filename(), slice.file->names_patient);
  return slice.file->frames.size() > 1 ? fmt::format("frame {} of {}", slice.index + 1, name)
                                       : name;
}

Vector3 normal_of(const std::array<Vector3, 2>& steps) {
  const Vector3 normal = cross(steps[0], steps[1]);
  return std::isnormal(length(normal)) ? 1 / length(normal) * normal : Vector3{};
}

bool belongs_in(const Stack& stack, const Slice& slice) {
  const auto kind = [](const File& file) {
    return std::tie(file.series_uid, file.series_number, file.patient, file.columns, file.rows,
                    file.is_incidental, file.refusal);
  };
  const auto agrees = [&](std::size_t axis) {
    const Vector3& step = stack.slices.front().frame().steps[axis];
    return length(step - slice.frame().steps[axis]) <= 2e-3 * length(step);
  };
  return kind(stack.first_file()) == kind(*slice.file) && agrees(0) && agrees(1);
}

std::vector<Stack> sort_into_stacks(const std::vector<File>& files) {
  // Numbers sort by their length first, so that 10 follows 9.
  std::map<std::tuple<std::size_t, std::string, std::string>, std::vector<const File*>> series;
  std::map<std::string, std::set<std::string>> uids_by_number;
  Repeats repeats;
  for (const File& file : files) {
    if (file.frames.empty() || !repeats.is_new(file)) continue;
    series[{file.series_number.size(), file.series_number, file.series_uid}].push_back(&file);
    uids_by_number[file.series_number].insert(file.series_uid);
  }
  std::vector<Stack> stacks;
  for (const auto& [key, members] : series) {
    const File& first = *members.front();
    const bool by_number =
        !first.series_number.empty() && uids_by_number[first.series_number].size() == 1;
    const std::string id = by_number ? first.series_number : first.series_uid;
    for (Stack& stack : stacks_of(members, id.empty() ? "unnamed" : id))
      stacks.push_back(std::move(stack));
  }
  mark_lone_images(stacks);
  return stacks;
}

SeriesSummary summarise(const Stack& stack) {
  const File& file = stack.first_file();
  SeriesSummary summary{stack.id,
                        file.series_uid,
                        file.modality,
                        file.description,
                        {file.columns, file.rows, stack.slices.size()},
                        1,
                        ""};
  if (file.refusal) {
    summary.remark = "not read: " + file.refusal->front();
    return summary;
  }
  if (stack.is_incidental) summary.remark = "a localiser or a reference image";
  const std::vector<Slices> runs = by_position(stack.slices);
  summary.extent.z = runs.size();
  for (const Slices& run : runs) summary.volumes = std::max(summary.volumes, run.size());
  return summary;
}

std::vector<Slices> split_into_volumes(const Stack& stack) {
  if (!has_repeats(stack.slices)) return {stack.slices};
  std::vector<Slices> volumes;
  for (const Slices& part :
       split_by(stack.slices, [](const Slice& slice) { return slice.frame().contrast; })) {
    for (Slices& volume : split_one_contrast(part)) volumes.push_back(std::move(volume));
  }
  return volumes;
}

std::string describe_volume(const Slices& slices) {
  const Frame& frame = slices.front().frame();
  const auto [echo, echo_time, weighting, inversion_time] = frame.contrast.second;
  std::string text = fmt::format("{} slices", slices.size());
  const auto add = [&](const char* name, double value, const char* unit = "") {
    if (value != 0) text += fmt::format(", {} {:g}{}", name, value, unit);
  };
  add("echo", echo);
  add("echo time", echo_time, " ms");
  add("b", weighting != 0 ? weighting : frame.weighting);
  add("inversion time", inversion_time, " ms");
  add("time point", frame.moment[0]);
  add("acquisition", frame.moment[1]);
  add("trigger time", frame.moment[2], " ms");
  add("frame time", frame.moment[3], " ms");
  return frame.contrast.first.empty() ? text : text + ", " + frame.contrast.first;
}

}  // namespace voxseg::io::dicom
