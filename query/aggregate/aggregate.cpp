#include "query/aggregate/aggregate.hpp"

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/on_exit.hpp"
#include "model/collation.hpp"
#include "query/aggregate/groups.hpp"
#include "query/mango/plan/suggestion.hpp"
#include "query/mango/run/screen.hpp"

namespace sectional::aggregate {
namespace {

void read_all(mango::MatchStream& matches, Groups& groups) {
  while (matches.next()) {
    const auto* partial = matches.screened();
    partial != nullptr ? groups.merge(*partial) : groups.add(matches.values());
  }
}

class PartialGroups final : public RowStream {
 public:
  PartialGroups(std::unique_ptr<RowStream> rows, const Scan& scan, Budget& budget)
      : request_(Request::parse(JsonView(scan.screen), {}, budget)), groups_(request_, budget) {
    const auto matches = mango::matches_among(request_.matches, std::move(rows), scan, budget);
    read_all(*matches, groups_);
    screening_ = {matches->keys_examined(), matches->documents_examined()};
  }

  /// The first row has no group, and says how much was read.
  const Row* next() override {
    if (!std::exchange(has_begun_, true)) return &row_;
    auto& left = groups_.all();
    if (left.empty()) return nullptr;
    screening_ = {.match = left.extract(left.begin()).mapped().encode()};
    return &row_;
  }

  std::optional<Document> document() override { return std::nullopt; }
  const Screening* screening() const override { return &screening_; }

 private:
  const Request request_;
  Groups groups_;
  const Row row_;
  Screening screening_;
  bool has_begun_ = false;
};

struct ResultRow {
  std::string key;
  /// The JSON of each computed value.
  std::vector<std::string> values;
  /// The collation keys of what the request sorts by.
  std::vector<std::string> order;
};

class AggregateWriter final : public ResultWriter {
 public:
  AggregateWriter(Request request, const DesignSet& designs, RowSource& source, search::SearchSource& searches,
                  Budget& budget)
      : request_(std::move(request)), report_(source.report()) {
    const auto plan = mango::plan_query(request_.matches, designs, budget, &source);
    if (budget.may_block()) report_.suggested_index = mango::suggest_index(request_.matches, plan, budget);
    Groups groups(request_, budget);
    const auto matches = mango::open_matches(request_.matches, plan, source, searches, budget);
    const OnExit note([&] {
      keys_examined_ = matches->keys_examined();
      documents_examined_ = matches->documents_examined();
      report_.rows_examined = keys_examined_ + documents_examined_;
    });
    read_all(*matches, groups);
    for (auto& all = groups.all(); !all.empty(); all.erase(all.begin())) add_row(all.begin()->second, budget);
    keep_page();
  }

  bool write_next(std::string& out) override {
    const auto at = report_.rows_returned;
    if (at == 0) out += R"({"rows":[)";
    if (at == rows_.size()) {
      write_end(out);
      return false;
    }
    out += report_.rows_returned++ == 0 ? "\r\n" : ",\r\n";
    JsonWriter json(out);
    json.begin_object().key("key").raw(rows_[at].key).key("value").begin_object();
    for (std::size_t i = 0; i < request_.compute.size(); ++i)
      json.key(request_.compute[i].name).raw(rows_[at].values[i]);
    json.end_object().end_object();
    return true;
  }

 private:
  void add_row(Groups::Group& group, Budget& budget) {
    budget.spend(1 + group.tallies.size() + request_.sort.size());
    auto& row = rows_.emplace_back(ResultRow{std::move(group.key)});
    for (const auto& tally : group.tallies) row.values.push_back(tally->finish());
    const auto grouped = request_.group_by.size();
    for (const auto& [place, direction] : request_.sort)
      row.order.push_back(
          collation_key(place < grouped ? JsonView(row.key).at(place) : JsonView(row.values[place - grouped])));
  }

  /// Sorts the rows, which come in key order, and drops those outside `skip` and `limit`.
  void keep_page() {
    const auto comes_before = [this](const ResultRow& a, const ResultRow& b) {
      const auto [mine, other] = std::ranges::mismatch(a.order, b.order);
      if (mine == a.order.end()) return false;
      const auto& column = request_.sort[static_cast<std::size_t>(mine - a.order.begin())];
      return (*mine < *other) == (column.direction == Direction::ascending);
    };
    if (!request_.sort.empty()) std::ranges::stable_sort(rows_, comes_before);
    rows_.erase(rows_.begin(),
                rows_.begin() + static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(request_.skip, rows_.size())));
    if (request_.limit && *request_.limit < rows_.size()) rows_.resize(*request_.limit);
    if (!request_.cap || rows_.size() <= *request_.cap) return;
    throw Error::query_parse("The answer would have more than " + std::to_string(*request_.cap) +
                             " rows, which is the most for a partition query. Pass `limit`, and page with `skip`.")
        .because(ErrorCause::row_limit);
  }

  void write_end(std::string& out) const {
    out += "\r\n]";
    if (request_.matches.execution_stats) {
      out += ',';
      JsonWriter json(out);
      json.key("execution_stats").begin_object();
      json.member("total_keys_examined", keys_examined_).member("total_docs_examined", documents_examined_);
      json.member("results_returned", rows_.size());
      json.member("execution_time_ms", std::chrono::duration<double, std::milli>(Clock::now() - started_).count());
      json.end_object();
    }
    out += '}';
  }

  const Clock::time_point started_ = Clock::now();
  const Request request_;
  QueryReport& report_;
  std::vector<ResultRow> rows_;
  std::uint64_t keys_examined_ = 0;
  std::uint64_t documents_examined_ = 0;
};

}  // namespace

std::unique_ptr<ResultWriter> run(Request request, const DesignSet& designs, RowSource& rows,
                                  search::SearchSource& searches, Budget& budget) {
  return std::make_unique<AggregateWriter>(std::move(request), designs, rows, searches, budget);
}

std::unique_ptr<RowStream> partial_groups(std::unique_ptr<RowStream> rows, const Scan& scan, Budget& budget) {
  return std::make_unique<PartialGroups>(std::move(rows), scan, budget);
}

}  // namespace sectional::aggregate
