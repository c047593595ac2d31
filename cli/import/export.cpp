#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "cli/common/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/progress_bar.hpp"
#include "cli/common/remote.hpp"
#include "cli/records/input_file.hpp"
#include "model/ids.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostPageRows = 1000;
/// After a page smaller than this, the next may have more rows.
constexpr std::size_t kSmallPageBytes = 4 << 20;

/// Reads `_all_docs` from start to end, in pages that shrink to fit in memory.
class Pages {
 public:
  Pages(Remote& remote, std::string scope) : remote_(remote), scope_(std::move(scope)) {}

  /// Calls `use` with each row's id and document. A document larger than `kMaxRecordBytes` is passed as missing.
  template <class Use>
  void for_each_document(Use use) {
    for (bool more = true; more;) {
      more = false;
      const auto page = next_page();
      const auto rows = JsonView(page)["rows"];
      if (!rows.is_array()) throw Error::internal("bad_answer", remote_.label() + " gave a list without rows.");
      for (const auto row : rows.elements()) {
        if (!row["id"].is_string()) throw Error::internal("bad_answer", remote_.label() + " gave a row without an id.");
        const auto id = row["id"].as_string();
        use(id, row["doc"]);
        start_ = id + '\0';
        more = true;
      }
    }
  }

 private:
  std::string next_page() {
    for (;; rows_ /= 2) {
      const auto reply = remote_.send({.method = "GET",
                                       .target = target() + "&include_docs=true&attachments=true",
                                       .max_reply_bytes = kMaxRecordBytes});
      if (rows_ == 1 && reply.too_large) return remote_.json("GET", target());
      // The server may have a lower limit for the rows of a partition.
      if (rows_ > 1 && reply.status == 400) most_rows_ = rows_ / 2;
      if (rows_ > 1 && (reply.too_large || reply.status == 400)) continue;
      if (reply.body.size() < kSmallPageBytes) rows_ = std::min(rows_ * 2, most_rows_);
      return remote_.json_of(reply);
    }
  }

  std::string target() const {
    const auto start = start_.empty() ? "" : "&start_key=" + url_encode(json_string(start_));
    return fmt::format("{}/_all_docs?limit={}{}", scope_, rows_, start);
  }

  Remote& remote_;
  std::string scope_;
  /// The least id that has not been read.
  std::string start_;
  std::size_t rows_ = 16;
  std::size_t most_rows_ = kMostPageRows;
};

}  // namespace

int export_documents(const ExportOptions& options) {
  Remote remote(options.database);
  const auto scope =
      options.partition ? "/_partition/" + url_encode(PartitionKey::parse(*options.partition).text()) : "";
  const auto info = remote.json("GET", scope);
  const auto total = static_cast<std::uint64_t>(JsonView(info)["doc_count"].as_integer().value_or(0));

  const bool on_terminal = isatty(STDOUT_FILENO) == 1;
  ProgressBar progress("Exporting", total, ProgressBar::Unit::documents);
  std::uint64_t done = 0;
  std::uint64_t left_out = 0;
  Pages(remote, scope).for_each_document([&](const std::string& id, JsonView document) {
    if (!document) {
      ++left_out;
      print_message(in_quotes(id) + " is left out: with its attachments it is larger than the limit of 64 MB.");
    } else if (document.is_object()) {
      (on_terminal ? print_line : print_data_line)(document.text());
    }
    if (!on_terminal) progress.set(++done);
  });
  if (left_out == 0) return 0;
  print_message(fmt::format("Left out {}. `sectional backup` has no such limit.", count_text(left_out, "document")));
  return 1;
}

}  // namespace sectional
