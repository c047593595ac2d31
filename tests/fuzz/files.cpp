// What users give to `import` and `advise`.

#include <sys/mman.h>
#include <unistd.h>

#include "base/json/json_parse.hpp"
#include "base/text.hpp"
#include "cli/records/record_reader.hpp"
#include "tests/fuzz/target.hpp"

namespace sectional::fuzz {
namespace {

using OpenReader = RecordReader (*)(InputFile&);

/// Each record, and each bad row's line.
std::string read_all(std::string_view text, OpenReader open) {
  static const int descriptor = ::memfd_create("input", 0);
  require(::ftruncate(descriptor, 0) == 0 && ::pwrite(descriptor, text.data(), text.size(), 0) == std::ssize(text));
  InputFile file("/proc/self/fd/" + std::to_string(descriptor));
  std::string rows;
  if (file.skip_space() == EOF) return rows;
  const auto record = [&](const Place& /*place*/, JsonView json) {
    require(json.is_object());
    rows += reread([&] { return parse_json(json.text(), 1 << 16); });
  };
  open(file).read({record, [&](const Place& place, std::string_view /*reason*/) {
                     rows += std::to_string(number_of(place.line));
                   }});
  return rows;
}

/// A file gives JSON objects, and the same ones once it is saved as Windows would.
void read_as_saved(std::string_view text, OpenReader open) {
  const auto rows = read_all(text, open);
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  if (text.find('\r') != std::string_view::npos || text.starts_with(kMark) || !is_utf8(text)) return;
  std::string saved(kMark);
  for (const char character : text) saved += character == '\n' ? "\r\n" : std::string(1, character);
  require(reread([&] { return read_all(saved, open); }) == rows);
}

void csv_files(std::string_view text) {
  read_as_saved(text, [](InputFile& file) { return csv_reader(file, {}); });
}

void json_files(std::string_view text) {
  read_as_saved(text, json_reader);
}

}  // namespace

FuzzTargets file_targets() {
  return {
      {"csv-files", csv_files, {"id,zip,ok\n1,00501,true\n2,\"a\n\"\"b\",\n", "Title\n\nname;size\nx;1,5\ny;2\n"}},
      {"json-files", json_files, {"{\"a\":1}\n{\"b\":[2]}\n", R"([{"a":"x"},{}])", R"({"docs":[{"_id":"a"}]})"}},
  };
}

}  // namespace sectional::fuzz
