#include "server/write/validators.hpp"

#include "base/json/json_writer.hpp"
#include "query/mango/selector/selector.hpp"
#include "server/rights/security.hpp"

namespace sectional {
namespace {

/// The sandbox gets documents in batches of about this size.
constexpr std::size_t kBatchBytes = 4 << 20;

/// Writes a revision as a validation function sees it, with `_rev` and `_revisions` if the path is not empty.
void put_version(JsonWriter& json, std::string_view id, const RevisionPath& path, bool deleted, std::string_view body) {
  json.begin_object().member("_id", id);
  if (!path.empty()) json.member("_rev", path.newest().text());
  if (body.size() > 2) json.raw(body.substr(1, body.size() - 2));
  if (deleted) json.member("_deleted", true);
  if (!path.empty()) {
    json.key("_revisions").begin_object().member("start", path.generation).key("ids").array_of(path.hashes);
    json.end_object();
  }
  json.end_object();
}

}  // namespace

void Validators::add(std::size_t place, const Candidate& candidate, const FoundRevision* old) {
  JsonWriter json(batch_.emplace_back());
  put_version(json.begin_array(), candidate.id, candidate.named, candidate.deleted, candidate.body);
  if (old != nullptr) {
    put_version(json, candidate.id, old->path, false, old->document.body);
  } else {
    json.null();
  }
  json.end_array();
  batch_bytes_ += batch_.back().size();
  places_.push_back(place);
  if (batch_bytes_ >= kBatchBytes) finish();
}

void Validators::refuse_mismatches(const mango::Selector& selector) {
  for (std::size_t i = 0; i < places_.size(); ++i) {
    const JsonView pair(batch_[i]);
    const auto input =
        json_object([&](JsonWriter& json) { json.member("newDoc", pair.at(0)).member("oldDoc", pair.at(1)); });
    if (!refusals_[places_[i]] && !selector.matches(JsonView(input), budget_)) {
      refusals_[places_[i]] = Error::forbidden("document is not valid");
    }
  }
}

// The first design document that refuses an edit gives the reason.
void Validators::finish() {
  if (batch_.empty()) return;
  const auto user = user_context_json(user_, database_.name());
  for (const auto& [id, design] : designs_->documents()) {
    if (design->validating_selector) refuse_mismatches(*design->validating_selector);
    if (!design->validator) continue;
    auto refusals =
        database_.design_context().sandbox.validate(*design->validator, batch_, user, security_->json(), budget_);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (!refusals_[places_[i]]) refusals_[places_[i]] = std::move(refusals[i]);
    }
  }
  batch_.clear();
  places_.clear();
  batch_bytes_ = 0;
}

}  // namespace sectional
