#include "server/write/operations.hpp"

#include "base/crypto/crypto.hpp"
#include "server/access/user_documents.hpp"
#include "server/write/writes.hpp"

namespace sectional {
namespace {

constexpr std::size_t kSaltBytes = 16;

/// Has the primary work out the patch's result, and writes that as an ordinary edit, which meets all the rules that are
/// checked before a shard. It starts over if another write came between.
Task<WriteAnswer> rewrite_with_patch(Call& call, Database& database, const Author& author, WriteRequest request) {
  for (;; call.budget().check()) {
    auto rehearsal = request;
    rehearsal.is_rehearsal = true;
    auto rehearsing = write_documents(call, database, author, std::move(rehearsal));
    auto rehearsed = co_await rehearsing;
    if (rehearsed.is_repeat || rehearsed.error() != nullptr) co_return rehearsed;
    const auto& [place, document, parent] = rehearsed.versions.at(0);
    if (parent && parent->document.revision == document.revision) co_return rehearsed;

    WriteRequest plain{.salt = request.salt, .idempotency = request.idempotency};
    plain.edits.push_back({.id = document.id,
                           .revisions = parent ? RevisionPath::of(parent->document.revision) : RevisionPath(),
                           .body = document.body,
                           .returns_document = request.edits.front().returns_document});
    auto writing = write_documents(call, database, author, std::move(plain));
    auto answer = co_await writing;
    const auto* error = answer.error();
    if (error != nullptr && error->kind() == ErrorKind::conflict && error->cause() == ErrorCause::unspecified) continue;
    if (error == nullptr && is_design_id(document.id))
      answer.versions = {{0, {document.id, std::get<Revision>(answer.results.front()), false, document.body}}};
    co_return answer;
  }
}

}  // namespace

bool has_system_documents(const Database& database) {
  return is_users_database(database.name(), database.settings()) || is_replicator_database(database.name());
}

WriteRequest request_of(std::vector<update::Step> steps, Atomicity atomicity) {
  WriteRequest request{.atomicity = atomicity, .salt = random_bytes(kSaltBytes)};
  for (auto& [operation, document] : steps) {
    auto& edit = request.edits.emplace_back(edit_of(std::move(document), EditMode::interactive));
    edit.operation = static_cast<std::uint32_t>(request.operations.size());
    edit.returns_document = operation.kind == update::Operation::Kind::get;
    request.operations.push_back(std::move(operation));
  }
  return request;
}

Task<WriteAnswer> write_patch(Call& call, Database& database, const Author& author, WriteRequest request) {
  const bool rewrites = has_system_documents(database) || is_design_id(request.edits.front().id);
  return (rewrites ? rewrite_with_patch : write_documents)(call, database, author, std::move(request));
}

}  // namespace sectional
