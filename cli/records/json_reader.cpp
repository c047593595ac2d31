#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/json/json_parse.hpp"
#include "base/text.hpp"
#include "cli/common/console.hpp"
#include "cli/records/record_reader.hpp"

namespace sectional {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kMaxDepth = 256;
constexpr auto kDocs = R"("docs")"sv;
constexpr auto kRows = R"("rows")"sv;
/// What CouchDB's requests and answers hold beside their documents.
constexpr std::array kEnvelopeMembers{R"("total_rows")"sv, R"("offset")"sv,    R"("update_seq")"sv,
                                      R"("new_edits")"sv,  R"("bookmark")"sv,  R"("execution_stats")"sv,
                                      R"("warning")"sv,    R"("truncated")"sv, R"("all_or_nothing")"sv};

/// Finds where the values of a file begin and end, so that `parse_json` can take them one at a time. Its methods throw
/// if the brackets and quotes are too broken to tell.
class Splitter {
 public:
  explicit Splitter(InputFile& file) : file_(file) {}

  /// The next value's text, valid until the next call. A longer value is cut to `kMaxRecordBytes` and one byte.
  std::string_view take_value() {
    const int first = file_.skip_space();
    start_ = file_.position().line;
    text_.clear();
    if (first == '"') {
      take_string();
    } else if (first == '{' || first == '[') {
      take_container();
    } else {
      while (file_.peek() != EOF && ",]} \t\n"sv.find(static_cast<char>(file_.peek())) == std::string_view::npos)
        take();
      if (text_.empty()) throw unexpected("a value");
    }
    return text_;
  }
  /// The line on which the value that was taken last began.
  Line start() const { return start_; }

  /// At an opening bracket, calls `take_item` before each item of the container.
  template <class TakeItem>
  void for_each_item(TakeItem take_item) {
    const char close = file_.take() == '[' ? ']' : '}';
    while (file_.skip_space() != close) {
      take_item();
      if (file_.skip_space() == close) break;
      expect(',', fmt::format("a comma or \"{}\"", close));
    }
    file_.take();
  }

  /// A member's name, in its quotes. The member's value comes next.
  std::string take_name() {
    std::string name(take_value());
    expect(':', "a colon");
    file_.skip_space();
    return name;
  }

  Error unexpected(std::string_view wanted) {
    const auto line = file_.position().line;
    std::string rest;
    if (!file_.take_line(rest)) return file_.error(line, "The file ends before its JSON does. It may be cut short.");
    if (!is_utf8(rest)) return file_.error(line, kNotUtf8);
    return file_.error(line, fmt::format("The JSON needs {} here, not {}.", wanted, in_quotes(rest)));
  }

 private:
  void expect(char mark, std::string_view wanted) {
    if (file_.skip_space() != mark) throw unexpected(wanted);
    file_.take();
  }

  int take() {
    const int next = file_.take();
    if (next == EOF) throw file_.error(start_, "The file ends inside the value that starts here. It may be cut short.");
    if (text_.size() <= kMaxRecordBytes) text_ += static_cast<char>(next);
    return next;
  }

  void take_string() {
    const auto line = file_.position().line;
    take();
    for (int next = take(); next != '"'; next = take()) {
      if (next == '\n') throw file_.error(line, "A string has no closing quote on its line.");
      if (next == '\\') take();
    }
  }

  void take_container() {
    std::size_t depth = 0;
    do {
      if (file_.peek() == '"') {
        take_string();
      } else if (const int next = take(); next == '{' || next == '[') {
        ++depth;
      } else if (next == '}' || next == ']') {
        --depth;
      }
    } while (depth > 0);
  }

  InputFile& file_;
  std::string text_;
  Line start_{};
};

/// Whether an item is the record itself, or a row that holds it as `doc`.
enum class Item { record, row };

void deliver(Line line, std::string_view text, Item item, const RecordSink& sink) {
  if (text.size() > kMaxRecordBytes) return sink.bad_row(line, kRecordTooLarge);
  std::string json;
  try {
    json = parse_json(text, kMaxDepth, item == Item::row ? 1 : 0);
  } catch (const Error& error) {
    if (!is_utf8(text)) return sink.bad_row(line, kNotUtf8);
    // The parser's reason for a syntax error mentions UTF-8, which is not the fault here.
    const bool malformed = error.cause() == ErrorCause::malformed_json;
    return sink.bad_row(line, malformed ? "This is not valid JSON: " + excerpt(text, 60) : error.reason());
  }
  JsonView record(json);
  if (item == Item::row && record["doc"]) {
    record = record["doc"];
    // The row of a deleted document.
    if (record.is_null()) return;
  } else if (item == Item::row && record["key"] && record["value"]) {
    return sink.bad_row(line, "The row has no document. Make the dump with include_docs=true.");
  }
  if (!record.is_object()) return sink.bad_row(line, "A record must be a JSON object, not " + excerpt(text, 60) + ".");
  sink.record(line, record);
}

void read_array(Splitter& splitter, Item item, const RecordSink& sink) {
  splitter.for_each_item([&] {
    const auto text = splitter.take_value();
    deliver(splitter.start(), text, item, sink);
  });
}

void read_lines(InputFile& file, const RecordSink& sink) {
  std::string text;
  while (file.skip_space() != EOF) {
    const auto line = file.position().line;
    file.take_line(text);
    deliver(line, text, Item::record, sink);
  }
}

void read_values(InputFile& file, const RecordSink& sink) {
  Splitter splitter(file);
  for (int next = file.skip_space(); next != EOF; next = file.skip_space()) {
    if (next == '[') {
      read_array(splitter, Item::record, sink);
    } else if (next == '{') {
      const auto text = splitter.take_value();
      deliver(splitter.start(), text, Item::record, sink);
    } else {
      throw splitter.unexpected("an object or an array");
    }
  }
}

void read_envelope(InputFile& file, const RecordSink& sink) {
  Splitter splitter(file);
  file.skip_space();
  splitter.for_each_item([&] {
    const auto name = splitter.take_name();
    if (file.peek() == '[' && (name == kDocs || name == kRows)) {
      read_array(splitter, name == kRows ? Item::row : Item::record, sink);
    } else {
      splitter.take_value();
    }
  });
}

/// Whether the whole file is one object with a list of documents, and with no member that CouchDB would not put there.
bool is_envelope(InputFile& file) {
  file.rewind();
  if (file.skip_space() != '{') return false;
  Splitter splitter(file);
  bool has_list = false;
  bool has_other = false;
  try {
    splitter.for_each_item([&] {
      const auto name = splitter.take_name();
      if (file.peek() == '[' && (name == kDocs || name == kRows)) {
        has_list = true;
        splitter.for_each_item([&] { splitter.take_value(); });
      } else {
        has_other = has_other || std::ranges::count(kEnvelopeMembers, name) == 0;
        splitter.take_value();
      }
    });
  } catch (const Error&) {
    // Reading it will name the fault.
    return has_list && !has_other;
  }
  return has_list && !has_other && file.skip_space() == EOF;
}

/// Whether the file is JSON Lines. Two lines are tried, since the first may be a bad row.
bool has_a_record_a_line(InputFile& file) {
  file.rewind();
  if (file.skip_space() == '[') return false;
  std::string text;
  for (int line = 0; line < 2 && file.skip_space() != EOF; ++line) {
    file.take_line(text);
    if (text.starts_with('{') && trim(text).ends_with('}')) return true;
  }
  return false;
}

/// A file that is one object with a list of objects in it was probably meant as that list.
void warn_of_a_wrapped_list(InputFile& file) {
  file.rewind();
  if (file.skip_space() != '{') return;
  try {
    Splitter splitter(file);
    const auto text = splitter.take_value();
    if (file.skip_space() != EOF) return;
    const auto json = parse_json(text, kMaxDepth);
    if (JsonView(json)["_id"]) return;
    for (const auto& [name, value] : JsonView(json).members()) {
      if (!value.at(1).is_object()) continue;
      return print_message(file.message(
          splitter.start(), fmt::format("The file is read as one record. If the records are those in {}, save that "
                                        "list alone.",
                                        in_quotes(name.as_string()))));
    }
  } catch (const Error&) {
    // Reading it will name the fault.
  }
}

}  // namespace

RecordReader json_reader(InputFile& file) {
  auto* read = read_envelope;
  if (!is_envelope(file)) {
    warn_of_a_wrapped_list(file);
    read = has_a_record_a_line(file) ? read_lines : read_values;
  }
  return [&file, read](const RecordSink& sink) {
    file.rewind();
    read(file, sink);
  };
}

}  // namespace sectional
