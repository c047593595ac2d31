#include "base/json/json_parse.hpp"

#include <nlohmann/json.hpp>
#include <simdjson.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "base/error.hpp"
#include "base/json/json_view.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

/// A thread keeps its parser's buffers, which are many times the input, only for inputs up to this size.
constexpr std::size_t kRetainedParserBytes = 512 * 1024;

Error malformed_json() {
  return Error::bad_request("invalid UTF-8 JSON").because(ErrorCause::malformed_json);
}

Error too_deep(std::size_t max_depth) {
  return Error::bad_request("JSON is nested more than " + std::to_string(max_depth) + " levels deep.")
      .because(ErrorCause::json_depth_limit);
}

void validate(std::string_view text, std::size_t max_depth) {
  thread_local simdjson::dom::parser retained;
  simdjson::dom::parser temporary;
  auto& parser = text.size() <= kRetainedParserBytes ? retained : temporary;
  const auto error = parser.parse(text.data(), text.size()).error();
  if (error == simdjson::SUCCESS) return;
  if (error == simdjson::DEPTH_ERROR) throw too_deep(max_depth);
  // simdjson refuses integers past 64 bits, which are valid JSON. nlohmann takes a NUL for the end of the text.
  if (error == simdjson::NUMBER_ERROR && text.find('\0') == std::string_view::npos && nlohmann::json::accept(text)) {
    return;
  }
  throw malformed_json();
}

/// One pass over minified JSON that checks its depth and finds the members that a later one of the same name replaces.
class StructureScan {
 public:
  struct Span {
    std::size_t begin;
    std::size_t end;
  };

  StructureScan(std::string_view text, std::size_t max_depth, std::size_t envelope_depth) {
    std::vector<std::size_t> first_name;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char next = text[at];
      if (next == '"') {
        const auto length = json_detail::string_length(text.substr(at));
        if (at + length < text.size() && text[at + length] == ':') add_name(text.substr(at, length), at);
        at += length - 1;
      } else if (next == '{' || next == '[') {
        if (first_name.size() == max_depth + envelope_depth) throw too_deep(max_depth);
        first_name.push_back(names_.size());
      } else if (next == '}' || next == ']') {
        close_container(first_name.back());
        first_name.pop_back();
      }
    }
    std::ranges::sort(replaced_, {}, &Span::begin);
  }

  /// The replaced members in order of their start, each with the comma that follows it. Spans may nest.
  const std::vector<Span>& replaced() const { return replaced_; }

 private:
  struct Name {
    std::string_view text;
    Span member;
  };

  void add_name(std::string_view quoted, std::size_t at) {
    std::string scratch;
    auto text = JsonView(quoted).as_string(scratch);
    if (!scratch.empty()) text = unescaped_.emplace_back(std::move(scratch));
    names_.push_back({text, {at, 0}});
  }

  void close_container(std::size_t first) {
    for (auto i = first; i + 1 < names_.size(); ++i) names_[i].member.end = names_[i + 1].member.begin;
    std::sort(names_.begin() + static_cast<std::ptrdiff_t>(first), names_.end(), [](const Name& a, const Name& b) {
      if (a.text.size() != b.text.size()) return a.text.size() < b.text.size();
      const int order = a.text.compare(b.text);
      return order != 0 ? order < 0 : a.member.begin < b.member.begin;
    });
    for (auto i = first; i + 1 < names_.size(); ++i) {
      if (names_[i].text == names_[i + 1].text) replaced_.push_back(names_[i].member);
    }
    names_.resize(first);
  }

  std::vector<Name> names_;
  std::deque<std::string> unescaped_;
  std::vector<Span> replaced_;
};

}  // namespace

bool is_utf8(std::string_view bytes) {
  return simdjson::validate_utf8(bytes.data(), bytes.size());
}

std::size_t count_json_values(std::string_view text) {
  std::size_t count = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    if (next == '"') at += json_detail::string_length(text.substr(at)) - 1;
    if (next == ',' || next == '[' || next == '{') ++count;
  }
  return count;
}

std::string parse_json(std::string_view text, std::size_t max_depth, std::size_t envelope_depth) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  validate(text, max_depth);

  std::string minified(text.size() + simdjson::SIMDJSON_PADDING, '\0');
  std::size_t size = 0;
  if (simdjson::minify(text.data(), text.size(), minified.data(), size) != simdjson::SUCCESS) {
    throw malformed_json();
  }
  minified.resize(size);

  const StructureScan scan(minified, max_depth, envelope_depth);
  if (scan.replaced().empty()) return minified;
  std::string kept;
  std::size_t at = 0;
  for (const auto span : scan.replaced()) {
    if (span.begin < at) continue;
    kept.append(minified, at, span.begin - at);
    at = span.end;
  }
  return kept.append(minified, at);
}

std::string parse_json_or_missing(std::string_view text, std::size_t max_depth) {
  try {
    return parse_json(text, max_depth);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace sectional
