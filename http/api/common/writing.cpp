#include "http/api/common/writing.hpp"

#include <algorithm>

#include "base/async/waits.hpp"
#include "http/message/errors.hpp"
#include "http/middleware/auditing.hpp"
#include "http/middleware/metering.hpp"
#include "server/limits/fair_shares.hpp"
#include "server/write/writes.hpp"

namespace sectional {
namespace {

/// About what a shard's writer takes for one part of a batch.
constexpr std::chrono::microseconds kWorkInPart{250};
constexpr Clock::duration kLongestRest = std::chrono::milliseconds(5);

/// An estimate of the time that a shard's writer takes for an edit.
Clock::duration work_of(const Edit& edit) {
  return std::chrono::microseconds(8 + edit.body.size() / 256);
}

/// A part that fails as a whole fails the rest too, and the answer still says what was written before it.
Task<WriteAnswer> write_in_parts(Request& request, WriteTarget target, WriteRequest whole, WriteFunction write) {
  auto edits = std::exchange(whole.edits, {});
  WriteAnswer answer;
  for (auto next = edits.begin(); next != edits.end();) {
    auto part = whole;
    Clock::duration work{};
    // Once the neighbours have gone, the rest is one part.
    for (const bool is_small = must_give_way(request); next != edits.end() && (!is_small || work < kWorkInPart); ++next)
      work += work_of(part.edits.emplace_back(std::move(*next)));
    charge_time(request, work);
    const auto began = Clock::now();
    try {
      request.reset_deadline();
      auto writing = write(request.call, target.database, target.author, std::move(part));
      auto written = co_await writing;
      std::ranges::move(written.results, std::back_inserter(answer.results));
      const auto* last = std::get_if<Error>(&answer.results.back());
      if (last != nullptr && last->kind() == ErrorKind::unavailable) throw *last;
    } catch (const Error& error) {
      answer.results.resize(edits.size(), error);
      break;
    }
    // The shard's writer and the disk are left to others for as long as the part has had them.
    const auto now = Clock::now();
    if (must_give_way(request)) co_await sleep_until(request.call.home(), now + std::min(now - began, kLongestRest));
  }
  co_return answer;
}

Task<WriteAnswer> write_in_turn(Request& request, WriteTarget target, WriteRequest edits, WriteFunction write) {
  const auto turn =
      co_await request.node.fair_shares().take_turn(request.call.home(), request.call.subtenant().value());
  // The wait for a turn does not count against the timeout.
  request.reset_deadline();
  const bool is_divisible = edits.atomicity == Atomicity::each_edit && edits.edits.size() > 1;
  auto writing = is_divisible ? write_in_parts(request, target, std::move(edits), write)
                              : write(request.call, target.database, target.author, std::move(edits));
  co_return co_await writing;
}

Task<WriteAnswer> write_fairly(Request& request, WriteTarget target, WriteRequest edits, WriteFunction write) {
  Clock::duration work{};
  for (const auto& edit : edits.edits) work += work_of(edit);
  if (work > kWorkInPart) charge_time(request, work);
  if (work <= kWorkInPart || !must_give_way(request))
    return write(request.call, target.database, target.author, std::move(edits));
  return write_in_turn(request, target, std::move(edits), write);
}

/// The changes for the audit log, each with the place of its edit.
using PlacedChanges = std::vector<std::pair<std::size_t, Request::Change>>;

Task<WriteAnswer> note_results(Request& request, PlacedChanges changes, Task<WriteAnswer> writing) {
  auto answer = co_await writing;
  for (auto& [place, change] : changes) {
    const auto* error = std::get_if<Error>(&answer.results.at(place));
    change.status = error != nullptr ? status_of(error->kind()) : request.head.method == "DELETE" ? 200 : 201;
    request.changes.push_back(std::move(change));
  }
  co_return answer;
}

}  // namespace

Task<WriteAnswer> write_for(Request& request, WriteTarget target, WriteRequest edits, WriteFunction write) {
  PlacedChanges changes;
  for (std::size_t place = 0; place < edits.edits.size(); ++place) {
    if (auto change = audited_change(target.database, edits.edits[place]))
      changes.emplace_back(place, std::move(*change));
  }
  auto writing = write_fairly(request, target, std::move(edits), write);
  return changes.empty() ? std::move(writing) : note_results(request, std::move(changes), std::move(writing));
}

Task<Revision> write_edit(Request& request, WriteTarget target, Edit edit) {
  WriteRequest edits;
  edits.edits.push_back(std::move(edit));
  auto writing = write_for(request, target, std::move(edits), write_documents);
  auto answer = co_await writing;
  if (const auto* error = answer.error()) throw *error;
  co_return std::get<Revision>(std::move(answer.results.front()));
}

}  // namespace sectional
