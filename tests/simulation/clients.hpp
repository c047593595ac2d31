#pragma once

#include <deque>
#include <set>

#include "base/json/json_view.hpp"
#include "tests/simulation/history.hpp"
#include "tests/simulation/host.hpp"

namespace sectional::simulation {

/// Repeats a request, through one host after another, until it gets that status. Throws `Violation` after two minutes.
std::string insist(std::deque<Host>& hosts, int status, const std::string& method, const std::string& target,
                   const std::string& body = "");

/// The users of the partitioned database `db`, who check every answer. A seed has a random mix of them.
class Clients {
 public:
  /// Creates the database and starts the clients.
  explicit Clients(std::deque<Host>& hosts);

  /// Has them all send several requests without a pause, so that a fault meets some.
  void hurry();
  /// Waits for the requests that are under way, and sends no more.
  void finish();
  /// Checks all that they have seen against the documents. Nothing may change those any more.
  void check(Lasting lasting);

  /// How many requests have been carried out.
  std::uint64_t answered() const { return answered_; }

 private:
  struct Answer : HttpAnswer {
    Interval when;
    Verdict verdict() const;
    JsonView json() const { return JsonView(body); }
  };
  struct Item : Lifetime {
    std::string revision;
    /// The other document of its atomic batch.
    std::string twin;
  };
  /// What a reader of a feed has put together: each document's revision.
  struct Feed {
    std::string path;
    std::string since = "0";
    std::map<std::string, std::string> revisions;
  };

  void start(std::function<void()> step);
  Host& any_host() { return hosts_[random_below(hosts_.size())]; }
  Answer send(Host& host, const std::string& method, const std::string& target, const std::string& body = "");

  void use_register();
  void write_items(Host& host, const std::string& partition);
  void create_items(Host& host, const std::string& partition);
  void query();
  void follow(Feed& feed);
  void add_index();
  void add_and_delete_database();

  void check_items(const std::string& read, const std::string& prefix, Interval when,
                   const std::set<std::string>& found) const;
  void take_changes(Feed& feed, JsonView changes, Interval when);

  std::deque<Host>& hosts_;
  std::vector<std::uint64_t> fibers_;
  bool is_finishing_ = false;
  std::uint64_t answered_ = 0;
  std::int64_t last_number_ = 0;
  std::map<std::string, Register> registers_;
  std::map<std::string, Item> items_;
  std::map<std::string, Lifetime> databases_;
  std::deque<Feed> feeds_;
};

}  // namespace sectional::simulation
