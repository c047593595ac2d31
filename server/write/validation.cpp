#include "server/write/validation.hpp"

#include <map>
#include <numeric>

#include "base/json/json_writer.hpp"
#include "config/settings.hpp"
#include "server/access/password_rules.hpp"
#include "server/access/user_documents.hpp"
#include "server/rights/security.hpp"
#include "server/write/edited_document.hpp"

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

/// Validates edits against the database as it is now. It blocks.
class EditValidator {
 public:
  EditValidator(const Database& database, const UserContext& user, std::span<Edit> edits, EditErrors& refusals,
                Budget& budget)
      : database_(database), user_(user), edits_(edits), refusals_(refusals), budget_(budget) {}

  void run() {
    for (const auto i : order_by_document(edits_)) {
      const auto& edit = edits_[i];
      if (refusals_[i] || is_design_id(edit.id) || is_local_id(edit.id) || edit.mode == EditMode::purge) continue;
      try {
        refusals_[i] = prepare(i);
      } catch (const Error& error) {
        if (error.cause() != ErrorCause::data_corruption) throw;
        refusals_[i] = error;
      }
      if (batch_bytes_ >= kBatchBytes) run_validators();
    }
    run_validators();
  }

 private:
  std::optional<Error> prepare(std::size_t place) {
    auto& edit = edits_[place];
    budget_.spend_bytes(edit.body.size());
    stored_.turn_to(edit);
    const auto ancestor = known_ancestor(stored_.tree(), edit);
    edit.validated_against = ancestor;
    const auto resolved = resolve_edit(stored_.tree(), edit);
    if (const auto* conflict = std::get_if<Error>(&resolved)) return *conflict;
    if (holds_users_) {
      if (auto error = prepare_user(edit, live(stored_.winner()))) return error;
    }
    const bool is_stored = edit.mode == EditMode::replicated && ancestor == edit.revisions.newest();
    if (is_stored || !designs_->has_validators()) return std::nullopt;
    const auto* old = live(stored_.find(ancestor));
    enqueue(place, old);
    // A revision without a live ancestor looks like a new document, yet it can win over the live winner. So it must
    // also be valid as an edit of that winner, except from an admin, whose replications must copy every branch.
    if (const auto* winner = live(stored_.winner()); old == nullptr && winner != nullptr && !is_admin_) {
      enqueue(place, winner);
    }
    return std::nullopt;
  }

  static const FoundRevision* live(const FoundRevision* found) {
    return found == nullptr || found->document.deleted ? nullptr : found;
  }

  std::optional<Error> prepare_user(Edit& edit, const FoundRevision* winner) {
    const auto& settings = database_.settings();
    auto error = user_edit_error(edit, winner != nullptr ? &winner->document : nullptr, user_, is_admin_, settings);
    const auto password = JsonView(edit.body)["password"];
    if (error || !password.is_string()) return error;
    if (auto weak = PasswordRules(settings.password_regexp()).error_of(password.as_string(), budget_)) return weak;
    budget_.spend(settings.password_iterations());
    edit.body = with_hashed_password(JsonView(edit.body), settings);
    return std::nullopt;
  }

  void enqueue(std::size_t place, const FoundRevision* old) {
    const auto& edit = edits_[place];
    JsonWriter json(batch_.emplace_back());
    put_version(json.begin_array(), edit.id, edit.revisions, edit.deleted, edit.body);
    if (old != nullptr) {
      put_version(json, edit.id, old->path, false, old->document.body);
    } else {
      json.null();
    }
    json.end_array();
    batch_bytes_ += batch_.back().size();
    places_.push_back(place);
  }

  /// The first design document that refuses an edit gives the reason.
  void run_validators() {
    if (batch_.empty()) return;
    const auto user = user_context_json(user_, database_.name());
    for (const auto& [id, design] : designs_->documents()) {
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

  const Database& database_;
  const UserContext& user_;
  const std::span<Edit> edits_;
  EditErrors& refusals_;
  Budget& budget_;
  EditedDocument stored_{database_, budget_};
  const std::shared_ptr<const DesignSet> designs_ = database_.designs();
  const std::shared_ptr<const Security> security_ = database_.security();
  const bool is_admin_ = security_->rights_of(user_).has(Rights::kAdmin);
  const bool holds_users_ = is_users_database(database_.name(), database_.settings());
  /// The `[newDoc, oldDoc]` pairs that wait for the validators, and the indexes of their edits.
  std::vector<std::string> batch_;
  std::vector<std::size_t> places_;
  std::size_t batch_bytes_ = 0;
};

/// If validation itself fails, every edit is refused with that error.
Task<void> validate(Call& call, const Database& database, const UserContext& user, std::span<Edit> edits,
                    EditErrors& errors) {
  try {
    co_await call.offload([&](Budget& budget) { EditValidator(database, user, edits, errors, budget).run(); });
  } catch (const Error& failure) {
    for (auto& error : errors) error = error.value_or(failure);
  }
}

bool is_conflict(const EditResult& result) {
  const auto* error = std::get_if<Error>(&result);
  return error != nullptr && error->kind() == ErrorKind::conflict;
}

}  // namespace

bool needs_validation(const Database& database) {
  return is_users_database(database.name(), database.settings()) || database.designs()->has_validators();
}

Task<std::vector<EditResult>> validate_and_commit(Call& call, const Database& database, const UserContext& user,
                                                  Atomicity atomicity, std::vector<Edit> edits, EditErrors errors,
                                                  const CommitEdits& commit) {
  std::vector<EditResult> results(edits.size());
  std::vector<std::size_t> places(edits.size());
  std::iota(places.begin(), places.end(), 0);
  while (!edits.empty()) {
    co_await validate(call, database, user, edits, errors);
    // The edits are moved to the shards, so those that may have to be validated again are copied.
    std::map<std::size_t, Edit> copies;
    for (std::size_t i = 0; i < edits.size(); ++i) {
      if (!errors[i] && edits[i].mode == EditMode::replicated && edits[i].validated_against) copies[i] = edits[i];
    }
    auto committing = commit(std::exchange(edits, {}), std::move(errors));
    auto written = co_await committing;
    std::vector<std::size_t> stale;
    for (auto& [i, copy] : copies) {
      if (!is_conflict(written[i])) continue;
      copy.validated_against.reset();
      edits.push_back(std::move(copy));
      stale.push_back(places[i]);
    }
    // A batch is tried again whole, or not at all.
    if (atomicity == Atomicity::all_or_nothing && stale.size() != written.size()) edits.clear();
    for (std::size_t i = 0; i < written.size(); ++i) results[places[i]] = std::move(written[i]);
    places = std::move(stale);
    errors = EditErrors(edits.size());
  }
  co_return results;
}

}  // namespace sectional
