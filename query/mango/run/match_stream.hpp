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
  void write(std::string& out);
  /// The current match's values of the projection's fields. The request must have a projection, and the match must not
  /// be `screened`. They are valid until the stream moves.
  virtual std::span<JsonView> values();
  /// What another node has made of the current match, if it has.
  virtual const std::string* screened() const { return nullptr; }
  /// Makes `bookmark` continue after the current match.
  virtual void mark(Bookmark& bookmark) const = 0;

  /// How many index rows were accepted or rejected without reading their documents.
  std::uint64_t keys_examined() const { return keys_examined_; }
  std::uint64_t documents_examined() const { return documents_examined_; }
  /// How many of the matches that the request skips the stream has left out by itself.
  std::uint64_t skipped() const { return skipped_; }
  /// The id of the current match, unless it is `screened`.
  virtual std::string_view id() const = 0;

 protected:
  MatchStream(const FindRequest& request, Budget& budget, TextMatcher* text_matcher = nullptr);

  /// Whether the document is live and matches. A live one becomes the current document, and is loaded into `matcher_`.
  /// `filter` is the partial filter of the index that listed the document, or null.
  bool examine(std::optional<Document> document, const PartialFilter* filter);
  /// The same for the current row of `rows`.
  bool examine(RowStream& rows, std::string_view id, const PartialFilter* filter);

  const FindRequest& request_;
  Budget& budget_;
  Matcher matcher_;
  /// The current document, or only its body if the request names no special member.
  JsonView json_;
  /// Room for the values of the projection's fields.
  std::vector<JsonView> projected_;
  std::uint64_t keys_examined_ = 0;
  std::uint64_t documents_examined_ = 0;
  std::uint64_t skipped_ = 0;

 private:
  std::string text_;
  const bool selects_by_body_;
  const bool projects_from_body_;
};

/// Streams the matches of a plan that reads JSON indexes or `_all_docs`.
std::unique_ptr<MatchStream> scan_matches(const FindRequest& request, const Plan& plan, RowSource& source,
                                          Budget& budget);
/// Streams the matches of a plan that reads a text index.
std::unique_ptr<MatchStream> search_matches(const FindRequest& request, const Plan& plan, search::SearchSource& source,
                                            Budget& budget);

/// Streams the matches of a plan that `sorts`. It reads them all first, and keeps the `skip + limit` that come first.
std::unique_ptr<MatchStream> sorted_matches(const FindRequest& request, const Plan& plan, RowSource& source,
                                            Budget& budget);
/// Streams the matches of any plan.
std::unique_ptr<MatchStream> open_matches(const FindRequest& request, const Plan& plan, RowSource& rows,
                                          search::SearchSource& searches, Budget& budget);

/// The ranges of a step of the plan, without the design documents, which never match.
std::vector<KeyRange> ranges_of_matches(const Plan& plan, std::size_t step);

}  // namespace sectional::mango
