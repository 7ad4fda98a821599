#include "core/run/options/fields.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <regex>
#include <sstream>

#include "core/base/error.hpp"
#include "core/base/lower_case.hpp"
#include "core/io/text.hpp"
#include "core/run/atlas_files.hpp"

namespace voxseg::run {
namespace {

Error is_not(const std::string& text, const std::string& wanted) {
  return {Fault::usage, "", "'" + text + "' is not " + wanted};
}

/// Empty if the text is not of that form.
std::smatch parts_of(const std::string& text, const std::string& pattern,
                     std::regex::flag_type flags = std::regex::ECMAScript) {
  constexpr std::size_t kLongest = 999;  // Matching takes stack for each character.
  std::smatch match;
  if (text.size() <= kLongest) std::regex_match(text, match, std::regex(pattern, flags));
  return match;
}

/// Without the spaces around them. Empty ones are kept, so that they are refused.
std::vector<std::string> words_between(char separator, const std::string& text) {
  std::vector<std::string> words;
  std::istringstream all(text + separator);
  for (std::string word; std::getline(all >> std::ws, word, separator);)
    words.push_back(word.erase(word.find_last_not_of(' ') + 1));
  return words;
}

std::uint16_t parse_label(const std::string& text) {
  return static_cast<std::uint16_t>(parse_whole(text, 1, UINT16_MAX));
}

/// Numbers and ranges, as in 3+42+1000-2035.
std::set<std::uint16_t> parse_label_union(const std::string& text) {
  std::set<std::uint16_t> labels;
  for (const std::string& term : words_between('+', text)) {
    const std::vector<std::string> ends = words_between('-', term);
    const int low = parse_label(ends.front());
    const int high = parse_label(ends.back());
    if (ends.size() > 2 || low > high) throw is_not(term, "a rising range such as 1000-2035");
    for (int label = low; label <= high; ++label) labels.insert(static_cast<std::uint16_t>(label));
  }
  return labels;
}

void check_apart(const LabelPair& earlier, const LabelPair& pair) {
  for (const auto side : {&LabelPair::first, &LabelPair::second}) {
    for (const std::uint16_t label : pair.*side) {
      if (!(earlier.*side).contains(label)) continue;
      throw Error(Fault::usage, "",
                  fmt::format("{} is in both '{}' and '{}'; join labels with +, as in 2=3+42",
                              label, earlier.text, pair.text));
    }
  }
}

}  // namespace

bool parse_truth(const std::string& text) {
  return parse_word(text, "false|true") == 1;
}

double parse_real(const std::string& text, double low, double high) {
  // NaN fails both comparisons.
  const double value = io::parse_number(text).value_or(NAN);
  if (!(value >= low && value <= high))
    throw is_not(text, fmt::format("a number from {:g} to {:g}", low, high));
  return value;
}

std::uint64_t parse_whole(const std::string& text, std::uint64_t low, std::uint64_t high) {
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end || value < low || value > high)
    throw is_not(text, fmt::format("a whole number from {} to {}", low, high));
  return value;
}

std::size_t parse_word(const std::string& text, const std::string& words) {
  std::istringstream all(words);
  std::size_t place = 0;
  for (std::string word; std::getline(all, word, '|'); ++place) {
    if (word == lower_case(text)) return place;
  }
  throw is_not(text, "one of " + words);
}

std::size_t parse_bytes(const std::string& text) {
  const std::smatch match = parts_of(text, "([0-9.]{1,20}) ?(?:([KMGT])I?)?B?", std::regex::icase);
  double bytes = match.empty() ? 0 : io::parse_number(match[1].str()).value_or(0);
  if (!match.empty() && match[2].matched) {
    const auto unit = static_cast<char>(std::toupper(*match[2].first));
    bytes = std::ldexp(bytes, static_cast<int>(10 * std::string_view(" KMGT").find(unit)));
  }
  if (bytes < 1 || bytes > 0x1p60) throw is_not(text, "a size such as 64M or 2G");
  return static_cast<std::size_t>(bytes);
}

io::Path parse_path(const std::string& text) {
  // An unset shell variable must not pass for "no mask" or "no report".
  if (text.empty()) throw Error(Fault::usage, "", "the name is empty");
  return text;
}

Field paths_field(std::vector<io::Path>& paths) {
  return {Arity::several, "FILE",
          [&paths](const std::string& text) { paths.push_back(parse_path(text)); },
          [&paths] { return Json(paths.size()); }};
}

Field mask_field(SubjectRequest& subject, bool finds_body) {
  Field field =
      path_field(subject.mask, finds_body ? "FILE|body|nonzero|none" : "FILE|nonzero|none");
  field.value = [&subject] {
    const io::Path name = subject.mask.value_or("");
    return Json(name.empty() || is_mask_word(name) ? name.string() : "file");
  };
  return field;
}

Field atlas_field(std::optional<io::Path>& atlas) {
  Field field = path_field(atlas, "brain|none|FILE");
  field.value = [&atlas] {
    return !atlas ? Json()
                  : Json(atlas == kBrainAtlas || atlas == kNoAtlas ? atlas->string() : "file");
  };
  return field;
}

Field text_field(std::optional<std::string>& text, const char* placeholder) {
  return {Arity::one, placeholder, [&text](const std::string& given) { text = given; },
          value_of(text)};
}

Field texts_field(std::vector<std::string>& texts, const char* placeholder) {
  return {Arity::repeated, placeholder,
          [&texts](const std::string& text) { texts.push_back(text); }, value_of(texts)};
}

Field borders_field(std::vector<double>& borders) {
  const auto take = [&borders](const std::string& text) {
    for (const std::string& word : words_between(',', text)) {
      const double border = parse_real(word, -1e30, 1e30);
      if ((!borders.empty() && border <= borders.back()) || std::ssize(borders) + 1 == kMaxClasses)
        throw is_not(text, "up to 254 numbers that rise");
      borders.push_back(border);
    }
  };
  return {Arity::repeated, "A,B,...", take,
          [&borders] { return borders.empty() ? Json() : Json(borders); }};
}

Field labels_field(std::set<std::uint16_t>& labels) {
  const auto take = [&labels](const std::string& text) {
    for (const std::string& word : words_between(',', text)) labels.insert(parse_label(word));
  };
  return {Arity::repeated, "N,...", take, value_of(labels)};
}

Field pairs_field(std::vector<LabelPair>& pairs) {
  const auto take = [&pairs](const std::string& text) {
    for (const std::string& word : words_between(',', text)) {
      const std::vector<std::string> sides = words_between('=', word);
      if (sides.size() != 2) throw is_not(word, "a pair such as 1=3 or 2=3+42");
      LabelPair pair{word, parse_label_union(sides[0]), parse_label_union(sides[1])};
      std::erase_if(pair.text, [](unsigned char c) { return c <= ' '; });
      for (const LabelPair& earlier : pairs) check_apart(earlier, pair);
      pairs.push_back(std::move(pair));
    }
  };
  return {Arity::repeated, "A=B,...", take};
}

Field component_size_field(std::optional<ComponentSize>& size) {
  const auto take = [&size](const std::string& text) {
    const std::smatch match =
        parts_of(text, "([0-9.e+-]{1,30}) ?(?:(ml|cm3|cc)|((?:u|µ|μ)l|mm3)|(nl)|((?:u|µ|μ)m3))?",
                 std::regex::icase);
    constexpr std::array kMm3{1e3, 1.0, 1e-3, 1e-9};
    size = {match.empty() ? NAN : io::parse_number(match[1].str()).value_or(NAN), false};
    for (std::size_t unit = 0; !match.empty() && unit < kMm3.size(); ++unit) {
      if (match[unit + 2].matched) size = {size->amount * kMm3[unit], true};
    }
    // 0.5 without a unit is more likely a volume than half a voxel.
    if (!(size->amount >= 0 && size->amount < 1e30) ||
        (!size->is_in_mm3 && size->amount != std::floor(size->amount)))
      throw is_not(text, "a number of voxels, or a volume in ml, mm3, nl or um3");
  };
  return {Arity::one, "SIZE", take, [&size] {
            return size ? Json(fmt::format("{}{}", size->amount, size->is_in_mm3 ? "mm3" : ""))
                        : Json();
          }};
}

Field extent_field(Extent& extent) {
  const auto take = [&extent](const std::string& text) {
    const std::smatch match = parts_of(text, "([0-9]{1,7})x([0-9]{1,7})x([0-9]{1,7})");
    const auto axis = [&](int i) { return match.empty() ? 0 : std::stoul(match[i]); };
    extent = {axis(1), axis(2), axis(3)};
    const auto [shortest, longest] = std::ranges::minmax(extent.axes());
    if (shortest == 0 || longest > kMaxAxisVoxels || extent.voxels() > kMaxVoxels)
      throw is_not(text, "a size such as 512x512x76, within the limits");
  };
  return {Arity::one, "XxYxZ", take, [&extent] { return Json(extent.axes()); }, to_string(extent)};
}

Vector3 parse_spacing(const std::string& text) {
  // Programs print a double with up to 24 characters.
  const std::string number = "([-0-9.eE]{1,24})";
  const std::smatch match = parts_of(text, number + "[xX]" + number + "[xX]" + number);
  Vector3 spacing{};
  for (int i = 0; i < 3 && !match.empty(); ++i)
    spacing[i] = io::parse_number(match[i + 1].str()).value_or(0);
  if (std::ranges::min(spacing) < 1e-8 || std::ranges::max(spacing) > 1e4)
    throw is_not(text, "millimetres such as 1x1x3");
  return spacing;
}

Field shard_field(Shard& shard) {
  return {Arity::one, "I/N", [&shard](const std::string& text) {
            const std::smatch match = parts_of(text, "([0-9]{1,9})/([0-9]{1,9})");
            if (match.empty() || std::stoul(match[1]) >= std::stoul(match[2]))
              throw is_not(text, "I/N with I from 0 to N - 1");
            shard = {std::stoul(match[1]), std::stoul(match[2])};
          }};
}

Field device_field(DeviceRequest& request, bool takes_several) {
  const auto take = [&request, takes_several](const std::string& text) {
    const std::string more = takes_several ? "(,(cuda:)?[0-9]{1,6})*" : "";
    if (parts_of(text, "auto|cpu|cuda(:[0-9]{1,6}" + more + ")?").empty())
      throw is_not(text, std::string("auto, cpu, cuda or cuda:N") + (takes_several ? ",N..." : ""));
    if (text != "auto") request.kind = text == "cpu" ? DeviceKind::cpu : DeviceKind::cuda;
    const std::regex number("[0-9]+");
    for (std::sregex_iterator found(text.begin(), text.end(), number), end; found != end; ++found)
      request.indices.push_back(std::stoi(found->str()));
  };
  return {.arity = Arity::one,
          .placeholder = takes_several ? "auto|cpu|cuda|cuda:N,N" : "auto|cpu|cuda|cuda:N",
          .take = take,
          .initial = "auto"};
}

Field fault_field(std::optional<cuda::InjectedFault>& fault) {
  return {Arity::one, "KIND:N", [&fault](const std::string& text) {
            using Kind = cuda::InjectedFault::Kind;
            const std::smatch match = parts_of(text, "(?:(memory)|(timeout)|address):([0-9]{1,9})");
            if (match.empty()) throw is_not(text, "memory:N, timeout:N or address:N");
            fault = {match[1].matched ? Kind::out_of_memory
                                      : (match[2].matched ? Kind::timeout : Kind::illegal_address),
                     std::stoi(match[3])};
          }};
}

}  // namespace voxseg::run
