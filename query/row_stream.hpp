#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/json/json_view.hpp"
#include "base/key_range.hpp"
#include "model/document.hpp"
#include "query/query_report.hpp"

namespace sectional {

class IndexDefinition;

/// One result of a scan. Its views are valid until its stream advances.
struct Row {
  /// The index in `Scan::ranges` of the range that holds the row.
  std::size_t range = 0;
  /// Its key in the scanned index. With `range`, this orders the rows of different shards.
  std::string_view position;
  std::string_view id;
  /// The emitted key and value. Both are missing in a scan of documents.
  JsonView key;
  JsonView value;
};

/// What the node that has a shard has found out about a row, for a scan with a `screen`.
struct Screening {
  /// How many rows it has rejected by their keys, and how many documents it has read, since the stream's previous row.
  std::uint64_t keys_examined = 0;
  std::uint64_t documents_examined = 0;
  /// What the query returns for the row. Empty if the row does not match, and is sent only to show how far the scan is.
  std::string match;
};

/// Rows read lazily. Reads are charged to the budget that the stream was opened with, which must outlive it.
/// One thread uses a stream at a time.
class RowStream {
 public:
  virtual ~RowStream() = default;

  /// The next row, or null at the end.
  virtual const Row* next() = 0;
  /// The current row's document, which may have changed or been deleted since it was indexed.
  virtual std::optional<Document> document() = 0;
  /// The stored body of that document, which is live, if the stream has it at hand. It is valid as long as the row.
  virtual std::optional<std::string_view> body() { return std::nullopt; }
  /// Null unless the current row has been screened.
  virtual const Screening* screening() const { return nullptr; }
};

/// What the ranges of an index's scan were made from. A node with another version of ICU makes its own from it.
struct ScanOrigin {
  /// For a view, as in `ViewQuery`.
  std::optional<std::string> start_key;
  std::optional<std::string> end_key;
  std::optional<std::string> start_id;
  std::optional<std::string> end_id;
  std::optional<std::string> keys;
  bool inclusive_end = true;
  std::uint64_t group_level = 0;
  /// For a Mango index, the body of the `_find`.
  std::string find;
};

/// Which rows to read. The ranges are read one after another, in the order given, each in `direction`.
struct Scan {
  /// The index to scan, whose rows must be `ViewRow`s. Null scans the live documents, design documents too, by raw id.
  std::shared_ptr<const IndexDefinition> index;
  std::vector<KeyRange> ranges;
  Direction direction = Direction::ascending;
  /// About how many rows will be read with their documents, so that those can be fetched together.
  std::uint64_t documents_wanted = 0;
  /// If not empty, the body of a `_find`. Shards on other nodes then send its matches instead of every row's document.
  /// With the body of an `_aggregate`, they send their groups.
  std::string screen;
  /// If set, the query takes no more rows or groups than this, and then reads nothing else. Other nodes need not keep
  /// anything open for it.
  std::optional<std::uint64_t> most_items;
  /// Set if there is an index. It is called only while the scan is being opened.
  std::function<ScanOrigin()> origin;
  /// If not empty, sorted and disjoint ranges that contain `ranges`. Of a document's rows in them, the scan gives only
  /// the one that comes first in its direction.
  std::vector<KeyRange> distinct_within;
  /// Each shard leaves out this many of its first rows, which costs it the logarithm of that number.
  std::uint64_t skip_in_each_shard = 0;
  /// For the documents of a scan without an index.
  LargeBodies large_bodies = LargeBodies::read;
};

/// A database or one partition of it, as a query engine sees it: shards and their merging are hidden.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual std::unique_ptr<RowStream> scan(Scan scan) = 0;
  /// How many rows the scan's ranges have. A range costs the logarithm of its size.
  virtual std::uint64_t count(Scan scan) = 0;
  /// The same, but of the index as it stands. Nothing until its first build has ended.
  virtual std::optional<std::uint64_t> estimate(Scan scan) = 0;
  /// Cuts up to `rows` rows off the start of a scan without reading them, and returns how many it has cut.
  virtual std::uint64_t skip(Scan& scan, std::uint64_t rows) = 0;
  virtual QueryReport& report() = 0;
  /// The live document of that id, if the scope has one.
  virtual std::optional<Document> document(std::string_view id) = 0;
};

}  // namespace sectional
