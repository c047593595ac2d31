#pragma once

#include "server/catalog/database.hpp"
#include "server/rights/author.hpp"

namespace sectional {

/// For each edit of a list, why it is refused, if it is.
using EditErrors = std::vector<std::optional<Error>>;

/// Runs a database's `validate_doc_update` functions on revisions, in batches. It blocks.
class Validators {
 public:
  /// A new revision, with the path that its author named.
  struct Candidate {
    std::string_view id;
    const RevisionPath& named;
    bool deleted;
    std::string_view body;
  };

  /// A refusal goes into `refusals`, unless that has one there already. All four arguments must outlive the object.
  Validators(const Database& database, const UserContext& user, EditErrors& refusals, Budget& budget)
      : database_(database), user_(user), refusals_(refusals), budget_(budget) {}

  bool are_any() const { return designs_->has_validators(); }
  /// `place` is an index into the refusals. `old` is the live revision that is changed, or null.
  void add(std::size_t place, const Candidate& candidate, const FoundRevision* old);
  /// Runs the functions on what is left.
  void finish();

 private:
  void refuse_mismatches(const mango::Selector& selector);

  const Database& database_;
  const UserContext& user_;
  EditErrors& refusals_;
  Budget& budget_;
  const std::shared_ptr<const DesignSet> designs_ = database_.designs();
  const std::shared_ptr<const Security> security_ = database_.security();
  /// The `[newDoc, oldDoc]` pairs that wait for the functions, and their places.
  std::vector<std::string> batch_;
  std::vector<std::size_t> places_;
  std::size_t batch_bytes_ = 0;
};

}  // namespace sectional
