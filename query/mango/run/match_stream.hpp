#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "model/document.hpp"
#include "query/mango/index/json_index.hpp"
#include "query/mango/plan/planner.hpp"
#include "query/row_stream.hpp"
#include "query/search/search_source.hpp"

namespace sectional::mango {

/// The documents that match a request, in its order, from its bookmark on. The request, the plan, the source and the
/// budget must outlive it.
class MatchStream {
 public:
  virtual ~MatchStream() = default;

  /// Moves to the next match; false at the end.
  virtual bool next() = 0;
  /// Appends the current match, or the fields of it that the request names.
  virtual void write(std::string& out);
  /// Makes `bookmark` continue after the current match.
  virtual void mark(Bookmark& bookmark) const = 0;

  /// How many index rows were accepted or rejected without reading their documents.
  std::uint64_t keys_examined() const { return keys_examined_; }
  std::uint64_t documents_examined() const { return documents_examined_; }

 protected:
  MatchStream(const FindRequest& request, Budget& budget, TextMatcher* text_matcher = nullptr);

  /// Whether the document is live and matches. A live one becomes the current document, and is loaded into `matcher_`.
  /// `filter` is the partial filter of the index that listed the document, or null.
  bool examine(const std::optional<Document>& document, const PartialFilter* filter);

  const FindRequest& request_;
  Budget& budget_;
  Matcher matcher_;
  /// The current document's JSON.
  std::string json_;
  /// Room for the values of the projection's fields.
  std::vector<JsonView> projected_;
  std::uint64_t keys_examined_ = 0;
  std::uint64_t documents_examined_ = 0;
};

/// Streams the matches of a plan that reads JSON indexes or `_all_docs`.
std::unique_ptr<MatchStream> scan_matches(const FindRequest& request, const Plan& plan, RowSource& source,
                                          Budget& budget);
/// Streams the matches of a plan that reads a text index.
std::unique_ptr<MatchStream> search_matches(const FindRequest& request, const Plan& plan, search::SearchSource& source,
                                            Budget& budget);

}  // namespace sectional::mango
