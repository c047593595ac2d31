#pragma once

#include <deque>

#include "server/commit/write_damage.hpp"
#include "server/replica/replica_data.hpp"

namespace sectional::cluster {

/// The writes that wait at a primary, and those of its entry under way. Only the copy's worker uses it.
class WriteQueue {
 public:
  explicit WriteQueue(SharedDatabase& database) : database_(database) {}

  void add(std::shared_ptr<Write> write, OnReply on_reply);
  bool has_waiting() const { return !waiting_.empty() || !drains_.empty(); }
  bool has_writes() const { return !waiting_.empty(); }
  bool is_under_way() const { return is_under_way_; }

  /// Judges some waiting writes against the data, and gives the entry that they make. Without one, they are answered.
  /// No entry may be under way.
  Payload start(ReplicaData& data);
  /// Answers the writes of that entry, with the error if there is one.
  void finish(const std::optional<Error>& error);
  void answer_drains();
  /// Answers all that wait.
  void reject(const Reply& reply);
  /// For a full disk: answers the waiting writes that would store more than they take away.
  void refuse_all_but_erasures(const Error& error);
  /// Answers those that have waited too long.
  void expire();

  static Error unknown_outcome();

 private:
  struct Job {
    std::shared_ptr<Write> write;
    /// Null once it has been called.
    OnReply on_reply;
    std::size_t bytes = 0;
    Clock::time_point since = Clock::now();
    Write::Answer answer;
    WriteDamage damage;

    bool only_erases() const { return is_erasure(write->request, write->changes); }

    void reply(Reply outcome) {
      if (on_reply) std::exchange(on_reply, nullptr)(std::move(outcome));
    }
  };

  Job take_first();
  Payload check_around_damage(ReplicaData& data);
  Payload make_payload(ReplicaData& data);

  SharedDatabase& database_;
  std::deque<Job> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::vector<Job> drains_;
  std::vector<Job> started_;
  bool is_under_way_ = false;
  Sequence first_drawn_ = 0;
};

}  // namespace sectional::cluster
