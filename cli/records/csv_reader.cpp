#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/common/console.hpp"
#include "cli/common/progress_bar.hpp"
#include "cli/records/csv_column.hpp"
#include "cli/records/csv_rows.hpp"
#include "cli/records/record_reader.hpp"

namespace sectional {
namespace {

bool is_empty(const std::string& cell) {
  return trim(cell).empty();
}

/// Whether the row is the label "Total" and then nothing but numbers.
bool is_totals(const CsvRow& row) {
  const auto label = std::ranges::find_if_not(row.cells, is_empty);
  if (label == row.cells.end()) return false;
  auto word = lower_case(trim(*label));
  if (word.ends_with(':')) word.pop_back();
  if (word != "total" && word != "totals" && word != "grand total") return false;
  const auto is_figure = [](const std::string& cell) { return is_number(cell_kind(cell)); };
  return std::any_of(label + 1, row.cells.end(), is_figure) &&
         std::all_of(label + 1, row.cells.end(), [&](auto& cell) { return is_empty(cell) || is_figure(cell); });
}

class CsvTable {
 public:
  CsvTable(InputFile& file, CsvLayout layout)
      : file_(file), layout_(std::move(layout)), columns_(layout_.names.begin(), layout_.names.end()) {
    settle_types();
  }

  void operator()(const RecordSink& sink) const {
    std::string record;
    for_each_row([&](const CsvRow& row) {
      if (const auto fault = fault_of(row); !fault.empty()) return sink.bad_row(row.place(), fault);
      record.clear();
      JsonWriter json(record);
      json.begin_object();
      for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].put(json, row.cells[i]);
      json.end_object();
      sink.record(row.place(), JsonView(record));
    });
  }

 private:
  /// Calls `use` with each row except the header, its repeats in concatenated files, and a last row of totals. Returns
  /// the line of that row of totals, if there is one.
  template <class Use>
  std::optional<Line> for_each_row(Use use) const {
    file_.seek({layout_.header.begin, layout_.header.line});
    CsvRows rows(file_, layout_.delimiter);
    CsvRow header;
    rows.next(header);
    CsvRow row;
    CsvRow following;
    for (bool more = rows.next(row); more; std::swap(row, following)) {
      more = rows.next(following);
      if (!more && row.fault.empty() && is_totals(row)) return row.start.line;
      if (columns_.size() == 1 || row.cells != header.cells) use(row);
    }
    return std::nullopt;
  }

  std::string fault_of(const CsvRow& row) const {
    if (!row.fault.empty()) return std::string(row.fault);
    const auto width = static_cast<std::ptrdiff_t>(columns_.size());
    if (std::ssize(row.cells) >= width && std::all_of(row.cells.begin() + width, row.cells.end(), is_empty)) return {};
    return fmt::format("The row has {}, and the header names {}.", count_text(row.cells.size(), "cell"),
                       count_text(columns_.size(), "column"));
  }

  void settle_types() {
    ProgressBar progress("Finding column types", file_.size(), ProgressBar::Unit::bytes);
    const auto totals = for_each_row([&](const CsvRow& row) {
      progress.set(row.start.offset);
      if (!fault_of(row).empty()) return;
      for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].observe(row.start.line, row.cells[i]);
    });
    std::optional<Line> decimal_comma;
    for (const auto& column : columns_) decimal_comma = decimal_comma ? decimal_comma : column.first_decimal_comma();
    // Where commas also separate cells, `"1,2"` may have been meant as a list.
    if (decimal_comma && layout_.delimiter == ',') {
      print_message(file_.message(*decimal_comma, "A comma between digits is taken as a decimal comma."));
    }
    for (auto& column : columns_) {
      const auto doubt = column.settle(decimal_comma || layout_.delimiter != ',');
      if (doubt) print_message(file_.message(doubt->line, doubt->reason));
    }
    if (totals) print_message(file_.message(*totals, "This is taken as a row of totals, and left out."));
  }

  InputFile& file_;
  CsvLayout layout_;
  std::vector<CsvColumn> columns_;
};

}  // namespace

RecordReader csv_reader(InputFile& file, const CsvHints& hints) {
  const auto layout = find_csv_layout(file, hints);
  return {CsvTable(file, layout), layout.header};
}

}  // namespace sectional
