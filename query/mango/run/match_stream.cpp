#include "query/mango/run/match_stream.hpp"

#include <algorithm>

namespace sectional::mango {

MatchStream::MatchStream(const FindRequest& request, Budget& budget, TextMatcher* text_matcher)
    : request_(request),
      budget_(budget),
      matcher_(request.selector.predicate(), budget, text_matcher),
      projected_(request.projection ? request.projection->fields().size() : 0) {}

bool MatchStream::examine(const std::optional<Document>& document, const PartialFilter* filter) {
  if (!document || document->deleted || is_design_id(document->id)) return false;
  ++documents_examined_;
  json_.clear();
  put_document_json(json_, *document, {.conflicts = request_.conflicts});
  if (!matcher_.matches(JsonView(json_))) return false;
  return filter == nullptr || !filter->needs_recheck() || filter->confirm(*document, budget_);
}

void MatchStream::write(std::string& out) {
  if (!request_.projection) {
    out += json_;
    return;
  }
  budget_.spend(projected_.size() / 16);
  std::ranges::fill(projected_, JsonView());
  request_.projection->fields().resolve(kRootField, JsonView(json_), projected_);
  request_.projection->write(out, projected_);
}

}  // namespace sectional::mango
