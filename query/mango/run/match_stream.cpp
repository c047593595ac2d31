#include "query/mango/run/match_stream.hpp"

#include <algorithm>

namespace sectional::mango {
namespace {

bool names_special_member(const FieldSet& fields) {
  return std::ranges::any_of(fields[kRootField].children,
                             [](const auto& child) { return child.first.starts_with('_'); });
}

bool tests_whole_document(const Condition& condition) {
  return condition.combines() ? std::ranges::any_of(condition.children, tests_whole_document)
                              : condition.field == kRootField;
}

bool is_decided_by_body(const FindRequest& request) {
  const auto& [fields, root] = request.selector.predicate();
  const auto is_special = [](const std::string& name) { return name.starts_with('_') || name.starts_with('\\'); };
  return !names_special_member(fields) && !tests_whole_document(root) &&
         std::ranges::none_of(request.sort.names, is_special);
}

}  // namespace

MatchStream::MatchStream(const FindRequest& request, Budget& budget, TextMatcher* text_matcher)
    : request_(request),
      budget_(budget),
      matcher_(request.selector.predicate(), budget, text_matcher),
      projected_(request.projection ? request.projection->fields().size() : 0),
      selects_by_body_(is_decided_by_body(request)),
      projects_from_body_(request.projection && !names_special_member(request.projection->fields())) {}

bool MatchStream::examine(std::optional<Document> document, const PartialFilter* filter) {
  if (!document || document->deleted || is_design_id(document->id)) return false;
  ++documents_examined_;
  const bool rechecks = filter != nullptr && filter->needs_recheck();
  if (selects_by_body_ && projects_from_body_ && !rechecks) {
    text_ = std::move(document->body);
  } else {
    text_.clear();
    put_document_json(text_, *document, {.conflicts = request_.conflicts});
  }
  json_ = JsonView(text_);
  return matcher_.matches(json_) && (!rechecks || filter->confirm(*document, budget_));
}

bool MatchStream::examine(RowStream& rows, std::string_view id, const PartialFilter* filter) {
  const auto body = selects_by_body_ ? rows.body() : std::nullopt;
  if (!body || is_design_id(id)) return examine(rows.document(), filter);
  ++documents_examined_;
  json_ = JsonView(*body);
  if (!matcher_.matches(json_)) return false;
  if (projects_from_body_) return true;
  text_.clear();
  put_document_json(text_, rows.document().value(), {.conflicts = request_.conflicts});
  json_ = JsonView(text_);
  return true;
}

std::span<JsonView> MatchStream::values() {
  budget_.spend(projected_.size() / 16);
  std::ranges::fill(projected_, JsonView());
  request_.projection->fields().resolve(kRootField, json_, projected_);
  return projected_;
}

void MatchStream::write(std::string& out) {
  if (const auto* text = screened()) return void(out += *text);
  if (!request_.projection) return void(out += json_.text());
  request_.projection->write(out, values());
}

std::unique_ptr<MatchStream> open_matches(const FindRequest& request, const Plan& plan, RowSource& rows,
                                          search::SearchSource& searches, Budget& budget) {
  if (plan.candidate_of(0).is_text()) return search_matches(request, plan, searches, budget);
  return (plan.sorts() ? sorted_matches : scan_matches)(request, plan, rows, budget);
}

std::vector<KeyRange> ranges_of_matches(const Plan& plan, std::size_t step) {
  const auto designs = KeyRange::with_prefix(kDesignPrefix);
  if (plan.candidate_of(step).index != nullptr) return plan.steps[step].ranges;
  std::vector<KeyRange> ranges;
  for (const auto& range : plan.steps[step].ranges) {
    for (const auto side : {Direction::ascending, Direction::descending}) {
      if (auto part = range.intersect(designs.lead_in(side)); !part.empty()) ranges.push_back(std::move(part));
    }
  }
  return ranges;
}

}  // namespace sectional::mango
