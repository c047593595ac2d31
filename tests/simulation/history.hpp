#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/simulation/scheduler.hpp"

// What the clients have asked and been told, and the checks of it. Each check throws `Violation`.

namespace sectional::simulation {

/// A promise of the server that a seed has seen broken.
struct Violation : std::runtime_error {
  using runtime_error::runtime_error;
};

/// What a client knows of a change that it has asked for.
enum class Verdict { done, refused, unknown };

/// Which writes must last. A shard with one replica in sync serves reads, so those may show an unacknowledged write
/// that only this replica has, and that is gone if its folder is then put back.
enum class Lasting { all_that_were_seen, acknowledged };

/// When a request was sent, and when its answer came. One whose outcome is unknown never ends.
struct Interval {
  Time begin = kNever;
  Time end = kNever;
};

/// A document whose body is a list. Each write appends a number of its own to a list that has been read, on the
/// condition that the revision is still that one. So the final list is the order of all writes that took effect.
class Register {
 public:
  using List = std::vector<std::int64_t>;

  void read(Interval when, List list) { operations_.push_back({Kind::read, when, std::move(list)}); }
  void write(Interval when, List list, Verdict verdict);
  /// A write of that list has got 409.
  void conflict(Interval when, List list) { operations_.push_back({Kind::conflict, when, std::move(list)}); }

  void check_linearizable(const std::string& id, const List& final, Lasting lasting) const;

 private:
  enum class Kind { read, write, unsure_write, refused_write, conflict };
  struct Operation {
    Kind kind;
    Interval when;
    List list;
  };

  std::vector<Operation> operations_;
};

/// Something that is made once and perhaps deleted once: a document, or a database.
struct Lifetime {
  Interval creation;
  Interval deletion;

  /// Checks a read that has found it, or has not.
  void check(const std::string& name, const std::string& read, Interval when, bool is_found) const;
};

}  // namespace sectional::simulation
