#include "cli/backup/frame_sender.hpp"

#include "cli/backup/target.hpp"
#include "server/backup/backup_frames.hpp"
#include "storage/shard/mutation_codec.hpp"

namespace sectional {
namespace {

constexpr std::size_t kRequestBytes = 512 << 10;
constexpr std::size_t kMostInFlight = 4;

}  // namespace

void FrameSender::add(const Mutation& mutation) {
  put_frame(frames_, encode_mutation(mutation));
  has_only_revisions_ = has_only_revisions_ && std::holds_alternative<RevisionMutation>(mutation);
  if (frames_.size() >= kRequestBytes) send();
}

void FrameSender::finish() {
  if (!frames_.empty()) send();
  await(0);
}

void FrameSender::await(std::size_t most) {
  for (; in_flight_.size() > most; in_flight_.pop_front()) idle_.push_back(in_flight_.front().get());
}

void FrameSender::send() {
  const bool goes_alone = !std::exchange(has_only_revisions_, true);
  await(goes_alone ? 0 : kMostInFlight - 1);
  if (idle_.empty()) idle_.push_back(std::make_unique<Remote>(database_));
  auto post = [remote = std::move(idle_.back()), frames = std::exchange(frames_, {})]() mutable {
    post_frames(*remote, frames);
    return std::move(remote);
  };
  idle_.pop_back();
  in_flight_.push_back(std::async(std::launch::async, std::move(post)));
  if (goes_alone) await(0);
}

}  // namespace sectional
