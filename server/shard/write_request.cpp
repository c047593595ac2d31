#include "server/shard/write_request.hpp"

#include <algorithm>

namespace sectional {
namespace {

/// What an edit costs in memory beside its text.
constexpr std::size_t kEditOverhead = 256;

}  // namespace

std::size_t count_results(const WriteRequest& request) {
  return request.edits.size() + (request.idempotency ? request.idempotency->refusals.size() : 0);
}

std::size_t bytes_of(const WriteRequest& request) {
  std::size_t bytes = 0;
  for (const auto& edit : request.edits) {
    bytes += kEditOverhead + edit.id.size() + edit.body.size() + 64 * edit.revisions.hashes.size();
    for (const auto& [name, blob] : edit.blobs) bytes += kEditOverhead + blob.tail.size();
  }
  for (const auto& operation : request.operations) {
    if (operation.change) bytes += operation.change->json().size();
    if (operation.condition) bytes += operation.condition->json().size();
  }
  return bytes;
}

WriteAnswer WriteAnswer::of_failure(std::size_t count, const Error& error) {
  return {std::vector<EditResult>(count, error)};
}

bool WriteAnswer::fits(const WriteRequest& request) const {
  const auto is_of_an_edit = [this](const EditedVersion& version) { return version.place < results.size(); };
  return results.size() == count_results(request) && (ids.empty() || ids.size() == results.size()) &&
         std::ranges::all_of(versions, is_of_an_edit);
}

const Error* WriteAnswer::error() const {
  for (const auto& result : results) {
    if (const auto* found = std::get_if<Error>(&result); found != nullptr && found->cause() != ErrorCause::aborted)
      return found;
  }
  return nullptr;
}

}  // namespace sectional
