#include "server/peers/receipts.hpp"

#include "cluster/directory/directory.hpp"

namespace sectional::cluster {

WriteNumbers::Taken WriteNumbers::take() {
  const std::lock_guard lock(mutex_);
  open_.insert(open_.end(), ++last_);
  return {last_, *open_.begin()};
}

void WriteNumbers::settle(std::uint64_t number) {
  const std::lock_guard lock(mutex_);
  open_.erase(number);
}

void Receipts::add(std::vector<Receipt> receipts) {
  if (receipts.empty()) return;
  const std::lock_guard lock(mutex_);
  for (auto& receipt : receipts) {
    auto& [settled_below, answers] = senders_[receipt.id.sender];
    settled_below = std::max(settled_below, receipt.settled_below);
    answers[receipt.id.number] = std::move(receipt.answer);
    answers.erase(answers.begin(), answers.lower_bound(settled_below));
  }
}

std::optional<std::string> Receipts::answer_to(WriteId id) const {
  const std::lock_guard lock(mutex_);
  const auto sender = senders_.find(id.sender);
  if (sender == senders_.end()) return std::nullopt;
  const auto answer = sender->second.answers.find(id.number);
  return answer == sender->second.answers.end() ? std::nullopt : std::optional(answer->second);
}

bool Receipts::may_have_forgotten(WriteId id) const {
  const std::lock_guard lock(mutex_);
  const auto sender = senders_.find(id.sender);
  return forgotten_.contains(id.sender) || (sender != senders_.end() && id.number < sender->second.settled_below);
}

void Receipts::sweep(const Directory& directory) {
  // The roster is read under the lock, so it has every sender whose receipt is here.
  const std::lock_guard lock(mutex_);
  std::map<Session, OfSender> kept;
  for (const auto roster = directory.roster(); const auto& [node, session] : roster->sessions)
    kept.insert(senders_.extract(session));
  for (const auto& [session, receipts] : std::exchange(senders_, std::move(kept))) forgotten_.insert(session);
}

}  // namespace sectional::cluster
