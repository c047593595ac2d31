#include "server/write/validation.hpp"

#include <map>
#include <numeric>

#include "config/settings.hpp"
#include "server/access/password_rules.hpp"
#include "server/access/user_documents.hpp"
#include "server/rights/security.hpp"
#include "server/write/edited_document.hpp"

namespace sectional {
namespace {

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
        if (auto error = prepare(i)) refusals_[i] = std::move(error);
      } catch (const Error& error) {
        if (error.cause() != ErrorCause::data_corruption) throw;
        refusals_[i] = error;
      }
    }
    validators_.finish();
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
    if (is_stored || !validators_.are_any()) return std::nullopt;
    const auto* old = live(stored_.find(ancestor));
    const Validators::Candidate candidate{edit.id, edit.revisions, edit.deleted, edit.body};
    validators_.add(place, candidate, old);
    // A revision without a live ancestor looks like a new document, yet it can win over the live winner. So it must
    // also be valid as an edit of that winner, except from an admin, whose replications must copy every branch.
    if (const auto* winner = live(stored_.winner()); old == nullptr && winner != nullptr && !is_admin_) {
      validators_.add(place, candidate, winner);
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

  const Database& database_;
  const UserContext& user_;
  const std::span<Edit> edits_;
  EditErrors& refusals_;
  Budget& budget_;
  EditedDocument stored_{database_, budget_};
  Validators validators_{database_, user_, refusals_, budget_};
  const bool is_admin_ = database_.security()->rights_of(user_).has(Rights::kAdmin);
  const bool holds_users_ = is_users_database(database_.name(), database_.settings());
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
