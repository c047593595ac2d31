#pragma once

#include <deque>

#include "server/commit/write_damage.hpp"
#include "server/replica/replica_data.hpp"

namespace sectional::cluster {

/// The writes that wait at a primary, and the writes of its entry in flight. Only the replica's worker uses it.
class WriteQueue {
 public:
  explicit WriteQueue(SharedDatabase& database) : database_(database) {}

  void add(std::shared_ptr<Write> write, OnReply on_reply);
  bool has_waiting() const { return !waiting_.empty() || !drains_.empty(); }
  bool has_writes() const { return !waiting_.empty(); }
  bool is_in_flight() const { return is_in_flight_; }

  /// Validates some waiting writes against the data, and returns the payload of their entry. If they fail or change
  /// nothing, it answers them and returns null. No entry may be in flight.
  Payload start(ReplicaData& data);
  /// Answers the writes of the entry in flight, with `error` if there is one.
  void finish(const std::optional<Error>& error);
  void answer_drains();
  /// Answers every waiting write and drain with `reply`.
  void reject(const Reply& reply);
  /// For a full disk: fails every waiting write with `error`, except those that only remove data.
  void refuse_all_but_erasures(const Error& error);
  /// Fails the writes that have waited too long. One that is in flight gets `unknown_outcome`.
  void expire();

  static Error unknown_outcome();

 private:
  struct Job {
    std::shared_ptr<Write> write;
    /// Null once the write has been answered.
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
  bool is_in_flight_ = false;
  Sequence first_drawn_ = 0;
};

}  // namespace sectional::cluster
