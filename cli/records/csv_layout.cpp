#include "cli/records/csv_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "cli/common/console.hpp"
#include "cli/records/csv_column.hpp"
#include "cli/records/csv_rows.hpp"

namespace sectional {
namespace {

constexpr std::string_view kDelimiters = ",;\t|";
constexpr std::size_t kSampleRows = 200;
constexpr std::size_t kSampleBytes = 4 << 20;
/// How many rows a title and the details under it may take, where they are as wide as the table.
constexpr std::size_t kMostTitleRows = 6;

/// The first rows of the file, as one delimiter splits them.
struct Sample {
  char delimiter;
  std::vector<CsvRow> rows;
  /// The commonest number of cells in a row, and how many rows have it.
  std::size_t width = 1;
  std::size_t agreeing = 0;
  /// The line on which rows of that width begin to follow each other.
  Line table_start{};

  /// The lower the rank, the likelier that this is the file's delimiter.
  auto rank() const { return std::tuple(width == 1, table_start, kSampleRows - agreeing, SIZE_MAX - width); }
};

Sample take_sample(InputFile& file, InputFile::Position start, char delimiter) {
  Sample sample{delimiter};
  auto& rows = sample.rows;
  file.seek(start);
  CsvRows reader(file, delimiter);
  for (CsvRow row; rows.size() < kSampleRows && reader.next(row);) {
    rows.push_back(row);
    if (rows.size() > 1 && file.position().offset - start.offset > kSampleBytes) break;
  }
  std::map<std::size_t, std::size_t> rows_by_width;
  for (const auto& row : rows) {
    // Leading rows of one cell are titles, and don't count.
    if (row.cells.size() > 1 || !rows_by_width.empty()) ++rows_by_width[row.cells.size()];
  }
  for (const auto& [width, count] : rows_by_width) {
    if (width > 0 && count >= sample.agreeing) std::tie(sample.width, sample.agreeing) = std::pair(width, count);
  }
  const auto fits = [&](const CsvRow& row) { return row.cells.size() == sample.width; };
  auto first = std::ranges::adjacent_find(rows, [&](const auto& a, const auto& b) { return fits(a) && fits(b); });
  if (first == rows.end()) first = std::ranges::find_if(rows, fits);
  if (first != rows.end()) sample.table_start = first->start.line;
  return sample;
}

Sample likeliest_sample(InputFile& file, InputFile::Position start) {
  std::vector<Sample> samples;
  for (const char delimiter : kDelimiters) samples.push_back(take_sample(file, start, delimiter));
  std::ranges::stable_sort(samples, {}, &Sample::rank);
  if (samples[0].width > 1 && samples[0].rank() == samples[1].rank()) {
    throw file.error(samples[0].table_start,
                     fmt::format("Either {:?} or {:?} could separate the cells. Say which with --delimiter.",
                                 samples[0].delimiter, samples[1].delimiter));
  }
  return std::move(samples[0]);
}

/// Takes a first line such as `sep=;`, which Excel reads and some programs write.
std::optional<char> take_declared_delimiter(InputFile& file) {
  std::string line;
  file.take_line(line);
  if (line.size() == 5 && lower_case(line).starts_with("sep=")) return line.back();
  file.rewind();
  return std::nullopt;
}

std::size_t count_values(const CsvRow& row) {
  return static_cast<std::size_t>(std::ranges::count_if(row.cells, [](auto& cell) { return !trim(cell).empty(); }));
}

/// Whether a cell is unlike a column's name. Years do name columns.
bool is_figure(const std::string& cell) {
  const auto year = parse_integer<int>(cell).value_or(0);
  const auto kind = cell_kind(cell);
  return kind != CellKind::text && (year < 1900 || year > 2100);
}

bool has_figures(const CsvRow& row) {
  return std::ranges::any_of(row.cells, is_figure);
}

/// Whether a row without figures is likelier to be the header of the row below than data like it.
bool could_name(const CsvRow& row, const CsvRow& below) {
  const auto figures = std::ranges::count_if(below.cells, is_figure);
  const bool distinct = std::set(row.cells.begin(), row.cells.end()).size() >= count_values(row);
  return distinct && !below.follows_blank && figures >= (row.follows_blank ? 1 : 2);
}

Error two_headers(const InputFile& file, const CsvRow& first, const CsvRow& second) {
  return file.error(first.start.line, fmt::format("The header could be this line or line {}. Say which with "
                                                  "--header-line.",
                                                  number_of(second.start.line)));
}

/// The header is the first row that is as full as the table's rows get. Titles above it have fewer values.
const CsvRow& find_header(const InputFile& file, const Sample& sample) {
  const auto& rows = sample.rows;
  auto full = std::min<std::size_t>(sample.width, 2);
  for (const auto& row : rows) {
    if (row.cells.size() == sample.width) full = std::max(full, count_values(row));
  }
  const auto is_full = [&](const CsvRow& row) { return count_values(row) >= full; };
  const auto header = std::ranges::find_if(rows, is_full);
  if (header == rows.end()) return rows.front();

  if (header != rows.begin() && !header->follows_blank) {
    // The row above may be a header that leaves a column unnamed, or that has a stray quote.
    const auto& above = header[-1];
    if (!above.fault.empty()) return above;
    if (const auto names = count_values(above); names >= 2 && names * 2 > full) {
      if (above.cells.size() == sample.width && has_figures(*header)) return above;
      const bool is_title = above.cells.size() < sample.width && !has_figures(*header) && rows.end() - header > 1 &&
                            has_figures(header[1]);
      if (!is_title) throw two_headers(file, above, *header);
    }
  }
  // A title with delimiters in it is as full as a header. What gives it away is a row of names below it.
  for (auto row = header + 1; rows.end() - row > 1 && row <= header + kMostTitleRows && !has_figures(*row); ++row) {
    if (is_full(*row) && could_name(*row, row[1])) throw two_headers(file, *header, *row);
  }
  if (rows.end() - header > 1 && has_figures(*header) &&
      std::ranges::equal(header->cells, header[1].cells, {}, is_figure, is_figure)) {
    throw file.error(header->start.line, fmt::format("This looks like data, not like the columns' names. Add a header "
                                                     "above it, or if it is one, say --header-line {}.",
                                                     number_of(header->start.line)));
  }
  return *header;
}

std::vector<std::string> column_names(const InputFile& file, const CsvRow& header) {
  if (!header.fault.empty()) throw file.error(header.start.line, header.fault);
  std::vector<std::string> names;
  for (const auto& cell : header.cells) names.emplace_back(trim(cell));
  while (names.back().empty()) names.pop_back();
  std::set<std::string_view> distinct;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) names[i] = fmt::format("column_{}", i + 1);
    if (!distinct.insert(names[i]).second) {
      throw file.error(header.start.line, "Two columns have the name " + in_quotes(names[i]) + ". Rename one.");
    }
  }
  return names;
}

}  // namespace

CsvLayout find_csv_layout(InputFile& file, const CsvHints& hints) {
  file.rewind();
  const auto declared = take_declared_delimiter(file);
  const auto delimiter = hints.delimiter ? hints.delimiter : declared;
  for (std::string line; hints.header_line && file.position().line < *hints.header_line;) {
    if (!file.take_line(line)) throw file.error(*hints.header_line, "--header-line is past the end of the file.");
  }
  const auto start = file.position();
  const auto sample = delimiter ? take_sample(file, start, *delimiter) : likeliest_sample(file, start);
  if (sample.rows.empty()) throw file.error(start.line, "The file has no header and no records from here on.");

  const auto& header = hints.header_line ? sample.rows.front() : find_header(file, sample);
  CsvLayout layout{sample.delimiter, header.place(), column_names(file, header)};
  if (&header != &sample.rows.front()) {
    print_message(file.message(header.start.line, "This is taken as the header, and what is above it as a title."));
  }
  return layout;
}

}  // namespace sectional
