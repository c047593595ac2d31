#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/json/json_parse.hpp"
#include "base/text.hpp"
#include "cli/common/console.hpp"
#include "cli/records/mongo_json.hpp"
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
    start_ = file_.position();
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
  /// The place of the value that was taken last.
  Place place() const { return {start_.line, record_, start_.offset, file_.position().offset}; }
  /// Sets the record's number that places and errors show, or 0 for none.
  void set_record(std::uint64_t number) { record_ = number; }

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
    if (!file_.take_line(rest)) return error(line, "The file ends before its JSON does. It may be cut short.");
    return error(line, fmt::format("The JSON needs {} here, not {}.", wanted, in_quotes(rest)));
  }

 private:
  Error error(Line line, std::string_view text) const {
    return Error::bad_request(file_.message({line, record_}, text));
  }

  void expect(char mark, std::string_view wanted) {
    if (file_.skip_space() != mark) throw unexpected(wanted);
    file_.take();
  }

  int take() {
    const int next = file_.take();
    if (next == EOF) throw error(start_.line, "The file ends inside the value that starts here. It may be cut short.");
    if (text_.size() <= kMaxRecordBytes) text_ += static_cast<char>(next);
    return next;
  }

  void take_string() {
    const auto line = file_.position().line;
    take();
    for (int next = take(); next != '"'; next = take()) {
      if (next == '\n') throw error(line, "A string has no closing quote on its line.");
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
  InputFile::Position start_;
  std::uint64_t record_ = 0;
};

/// Whether an item is the record itself, or a row that holds it as `doc`.
enum class Item { record, row };

void deliver(const Place& place, std::string_view text, Item item, const RecordSink& sink) {
  if (text.size() > kMaxRecordBytes) return sink.bad_row(place, kRecordTooLarge);
  std::string json;
  try {
    json = parse_json(text, kMaxDepth, item == Item::row ? 1 : 0);
  } catch (const Error& error) {
    // The parser's reason for a syntax error mentions UTF-8, which is not the fault here.
    const bool malformed = error.cause() == ErrorCause::malformed_json;
    return sink.bad_row(place, malformed ? "This is not valid JSON: " + excerpt(text, 60) : error.reason());
  }
  JsonView record(json);
  if (item == Item::row && record["doc"]) {
    record = record["doc"];
    // The row of a deleted document.
    if (record.is_null()) return;
  } else if (item == Item::row && record["key"] && record["value"]) {
    return sink.bad_row(place, "The row has no document. Make the dump with include_docs=true.");
  }
  if (!record.is_object()) return sink.bad_row(place, "A record must be a JSON object, not " + excerpt(text, 60) + ".");
  sink.record(place, record);
}

void read_array(InputFile& file, Item item, const RecordSink& sink) {
  Splitter splitter(file);
  auto line_before = file.position().line;
  std::uint64_t number = 0;
  splitter.for_each_item([&] {
    ++number;
    const auto line = file.position().line;
    splitter.set_record(std::exchange(line_before, line) == line ? number : 0);
    const auto text = splitter.take_value();
    deliver(splitter.place(), text, item, sink);
    if (file.skip_space() == EOF || file.position().line != line) splitter.set_record(0);
  });
}

void read_lines(InputFile& file, const RecordSink& sink) {
  std::string text;
  while (file.skip_space() != EOF) {
    const auto start = file.position();
    file.take_line(text);
    deliver({start.line, 0, start.offset, file.position().offset}, text, Item::record, sink);
  }
}

void read_values(InputFile& file, const RecordSink& sink) {
  Splitter splitter(file);
  for (int next = file.skip_space(); next != EOF; next = file.skip_space()) {
    if (next == '[') {
      read_array(file, Item::record, sink);
    } else if (next == '{') {
      const auto text = splitter.take_value();
      deliver(splitter.place(), text, Item::record, sink);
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
      read_array(file, name == kRows ? Item::row : Item::record, sink);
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
          splitter.place(), fmt::format("The file is read as one record. If the records are those in {}, save that "
                                        "list alone.",
                                        in_quotes(name.as_string()))));
    }
  } catch (const Error&) {
    // Reading it will name the fault.
  }
}

/// The place of the first line, if that is the header of a file of couchbackup.
std::optional<Place> couchbackup_header(InputFile& file) {
  constexpr auto kStart = R"({"name":"@cloudant/couchbackup")"sv;
  file.rewind();
  const auto start = file.position();
  if (!std::ranges::all_of(kStart, [&](char next) { return file.take() == next; })) return std::nullopt;
  std::string rest;
  file.take_line(rest);
  return Place{start.line, 0, start.offset, file.position().offset};
}

/// Whether the file starts with a record that only mongoexport would write.
bool is_from_mongoexport(InputFile& file) {
  file.rewind();
  if (file.skip_space() == '[') file.take();
  try {
    Splitter splitter(file);
    const auto first = parse_json(splitter.take_value(), kMaxDepth);
    return is_mongo_record(JsonView(first));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

RecordReader json_reader(InputFile& file) {
  if (const auto header = couchbackup_header(file)) {
    const auto read_batches = [&file, body = file.position()](const RecordSink& sink) {
      file.seek(body);
      read_values(file, sink);
    };
    return {read_batches, header, true};
  }
  auto* read = read_envelope;
  if (!is_envelope(file)) {
    warn_of_a_wrapped_list(file);
    read = has_a_record_a_line(file) ? read_lines : read_values;
  }
  const bool is_mongo = is_from_mongoexport(file);
  if (is_mongo) print_message(file.message(Line{1}, kMongoNotice));
  return {[&file, read, is_mongo](const RecordSink& sink) {
    const auto convert = [&](const Place& place, JsonView record) {
      const auto plain = from_mongo(record);
      sink.record(place, JsonView(plain));
    };
    file.rewind();
    read(file, is_mongo ? RecordSink{convert, sink.bad_row} : sink);
  }};
}

}  // namespace sectional
