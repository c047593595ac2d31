#include "query/mango/run/find.hpp"

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/on_exit.hpp"
#include "query/mango/plan/suggestion.hpp"
#include "query/mango/run/count.hpp"
#include "query/mango/run/match_stream.hpp"

namespace sectional::mango {
namespace {

/// Past this many documents read for each one returned, the answer suggests a better index.
constexpr std::uint64_t kWastefulRatio = 10;

class FindWriter final : public ResultWriter {
 public:
  FindWriter(FindRequest request, std::shared_ptr<const DesignSet> designs, RowSource& rows,
             search::SearchSource& searches, Budget& budget)
      : request_(std::move(request)),
        designs_(std::move(designs)),
        plan_(plan_query(request_, *designs_, budget, &rows)),
        rows_(rows),
        searches_(searches),
        budget_(budget),
        bookmark_(request_.bookmark.value_or(Bookmark{plan_.index_ids()})) {
    // Only a query that has left its network thread can be slow.
    if (budget.may_block()) rows.report().suggested_index = suggest_index(request_, plan_, budget);
    if (request_.count) counted_ = count_matches(request_, plan_, rows_, searches_, budget_);
    rows.report().rows_examined = counted_.keys_examined + counted_.documents_examined;
    matches_ = open();
    skipped_ = matches_->skipped();
  }

  bool write_next(std::string& out) override {
    const OnExit note([this] { update_report(); });
    const bool at_limit = returned_ == request_.limit;
    if (at_limit && request_.limit_is_cap && advance()) throw too_many_matches();
    const bool found = !at_limit && advance();
    if (returned_ == 0) out += R"({"docs":[)";
    if (!found) {
      write_end(out);
      return false;
    }
    out += returned_++ == 0 ? "\r\n" : ",\r\n";
    matches_->write(out);
    matches_->mark(bookmark_);
    return true;
  }

  /// Reads the matches a second time, to throw now if there are more than the server's cap allows.
  void validate_remaining() override {
    if (!request_.limit_is_cap) return;
    const auto again = open();
    for (auto count = again->skipped(); again->next();) {
      if (++count > request_.skip + request_.limit) throw too_many_matches();
    }
  }

 private:
  std::unique_ptr<MatchStream> open() const { return open_matches(request_, plan_, rows_, searches_, budget_); }

  std::uint64_t keys_examined() const { return counted_.keys_examined + matches_->keys_examined(); }
  std::uint64_t documents_examined() const { return counted_.documents_examined + matches_->documents_examined(); }

  void update_report() {
    rows_.report().rows_examined = keys_examined() + documents_examined();
    rows_.report().rows_returned = returned_;
  }

  Error too_many_matches() const {
    return Error::query_parse("More than " + std::to_string(request_.limit) +
                              " documents match, which is the most for a partition query. Pass `limit`, and page with "
                              "`bookmark`.");
  }

  bool advance() {
    for (; skipped_ < request_.skip; ++skipped_) {
      if (!matches_->next()) return false;
    }
    return matches_->next();
  }

  void write_end(std::string& out) const {
    out += "\r\n],";
    JsonWriter json(out);
    json.member("bookmark", returned_ > 0 || request_.bookmark ? bookmark_.encode() : "nil");
    if (request_.count) json.member("count", counted_.matches);
    if (request_.execution_stats) write_stats(json.key("execution_stats"));
    if (const auto text = warning(); !text.empty()) json.member("warning", text);
    out += '}';
  }

  void write_stats(JsonWriter& json) const {
    const auto documents = documents_examined();
    const bool by_quorum = request_.quorum > 1;
    json.begin_object()
        .member("total_keys_examined", keys_examined())
        .member("total_docs_examined", by_quorum ? 0 : documents)
        .member("total_quorum_docs_examined", by_quorum ? documents : 0)
        .member("results_returned", returned_)
        .member("execution_time_ms", std::chrono::duration<double, std::milli>(Clock::now() - started_).count())
        .end_object();
  }

  std::string warning() const {
    std::string text;
    for (const auto& line : plan_.warnings) text.append(line) += '\n';
    if (matches_->documents_examined() > kWastefulRatio * std::max<std::uint64_t>(returned_, 1)) {
      text +=
          "The number of documents examined is high in proportion to the number of results returned. "
          "Consider adding a more specific index to improve this.\n";
    }
    if (!text.empty()) text.pop_back();
    return text;
  }

  Clock::time_point started_ = Clock::now();
  FindRequest request_;
  std::shared_ptr<const DesignSet> designs_;
  Plan plan_;
  RowSource& rows_;
  search::SearchSource& searches_;
  Budget& budget_;
  MatchCount counted_;
  std::unique_ptr<MatchStream> matches_;
  Bookmark bookmark_;
  std::uint64_t skipped_ = 0;
  std::uint64_t returned_ = 0;
};

}  // namespace

std::unique_ptr<ResultWriter> find(FindRequest request, std::shared_ptr<const DesignSet> designs, RowSource& rows,
                                   search::SearchSource& searches, Budget& budget) {
  return std::make_unique<FindWriter>(std::move(request), std::move(designs), rows, searches, budget);
}

}  // namespace sectional::mango
