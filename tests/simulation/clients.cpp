#include "tests/simulation/clients.hpp"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>

namespace sectional::simulation {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kPartitions = 6;
constexpr std::uint64_t kRegisters = 2;

constexpr std::uint64_t kMostHurriedSteps = 6;
constexpr std::size_t kShortLimit = 200;

const std::string kByIndex = R"({"selector":{"item":{"$gte":0}},"fields":["_id"],"limit":2000,"use_index":"global"})";
const std::string kShortByIndex =
    fmt::format(R"({{"selector":{{"item":{{"$gte":0}}}},"limit":{},"use_index":"global"}})", kShortLimit);
const std::string kByPartitionIndex =
    R"({"selector":{"item":{"$gte":0}},"fields":["_id"],"limit":2000,"use_index":"local"})";

std::string any_partition() {
  return "p" + std::to_string(random_below(kPartitions));
}

Register::List list_in(JsonView document) {
  Register::List list;
  for (const auto number : document["list"].elements()) list.push_back(number.as_integer().value());
  return list;
}

std::set<std::string> ids_in(JsonView rows, std::string_view member) {
  std::set<std::string> ids;
  for (const auto row : rows.elements()) {
    if (!ids.insert(row[member].as_string()).second)
      throw Violation("Wrong read: a row is there twice: " + std::string(row.text()));
  }
  return ids;
}

}  // namespace

std::string insist(std::deque<Host>& hosts, int status, const std::string& method, const std::string& target,
                   const std::string& body) {
  for (const auto give_up = now() + 2min;; sleep(100ms)) {
    const auto answer = hosts[random_below(hosts.size())].request(method, target, body);
    if (answer.status == status) return answer.body;
    if (now() > give_up)
      throw Violation(fmt::format("Not healed: {} {} gets {} {}", method, target, answer.status, answer.body));
  }
}

Verdict Clients::Answer::verdict() const {
  if (status / 100 == 2) return Verdict::done;
  return was_accepted && (status == 0 || body.find("may or may not") != std::string::npos) ? Verdict::unknown
                                                                                           : Verdict::refused;
}

Clients::Clients(std::deque<Host>& hosts) : hosts_(hosts) {
  insist(hosts, 201, "PUT", fmt::format("/db?partitioned=true&q={}", 1 + random_below(3)));
  insist(hosts, 200, "POST", "/db/_index", R"({"index":{"fields":["item"]},"ddoc":"global","partitioned":false})");
  const bool queries = one_in(2);
  if (queries)
    insist(hosts, 200, "POST", "/db/_index", R"({"index":{"fields":["item"]},"ddoc":"local","partitioned":true})");

  for (auto count = random_below(3); count > 0; --count) start([this] { use_register(); });
  // A client that keeps to one node and one partition lets the nodes' sequences drift apart.
  for (auto count = 1 + random_below(3); count > 0; --count) {
    start([this, &host = any_host(), partition = any_partition()] { write_items(host, partition); });
  }
  if (one_in(2)) start([this] { write_items(any_host(), any_partition()); });
  if (queries) start([this] { query(); });
  if (one_in(4)) start([this] { one_in(4) ? add_index() : add_and_delete_database(); });
  for (const auto& path : {std::string("/db"), "/db/_partition/" + any_partition()}) {
    if (auto& feed = feeds_.emplace_back(Feed{path}); one_in(2)) start([this, &feed] { follow(feed); });
  }
}

void Clients::start(std::function<void()> step) {
  fibers_.push_back(spawn(nullptr, [this, step = std::move(step)] {
    while (!is_finishing_) {
      const bool is_hurried = wait(this, now() + random_time(300ms, 4s));
      for (auto steps = is_hurried ? 1 + random_below(kMostHurriedSteps) : 1; steps > 0 && !is_finishing_; --steps) {
        sleep(random_time(10us, 20ms));
        step();
      }
    }
  }));
}

void Clients::hurry() {
  wake(this);
}

Clients::Answer Clients::send(Host& host, const std::string& method, const std::string& target,
                              const std::string& body) {
  const auto begin = now();
  Answer answer{host.request(method, target, body), {begin, now()}};
  spdlog::info("{} {} {} {} after {} us: {} {}", host.name(), method, target, body, (now() - begin) / 1us,
               answer.status, std::string_view(answer.body).substr(0, 240));
  // A query that finds an index behind for too long has no other way to say so.
  if (answer.status == 500 && answer.body.find("timeout") == std::string::npos)
    throw Violation("Internal error: " + answer.body);

  answered_ += answer.verdict() == Verdict::done ? 1 : 0;
  return answer;
}

void Clients::use_register() {
  const auto id = fmt::format("p{}:register", random_below(kRegisters));
  auto& history = registers_[id];
  const auto read = send(any_host(), "GET", "/db/" + id);
  if (read.status != 200 && read.status != 404) return;
  auto list = list_in(read.json());
  history.read(read.when, list);
  if (one_in(3)) return;

  list.push_back(++last_number_);
  const auto revision = read.status == 200 ? "?rev=" + read.json()["_rev"].as_string() : "";
  const auto write = send(any_host(), "PUT", "/db/" + id + revision, fmt::format(R"({{"list":{}}})", list));
  write.status == 409 ? history.conflict(write.when, list) : history.write(write.when, list, write.verdict());
}

void Clients::create_items(Host& host, const std::string& partition) {
  const auto number = ++last_number_;
  const std::array ids{fmt::format("{}:item{}a", partition, number), fmt::format("{}:item{}b", partition, number)};
  const bool is_atomic = one_in(3);
  for (std::size_t n = 0; n < ids.size(); ++n) items_[ids[n]] = {{{now()}}, "", is_atomic ? ids[1 - n] : ""};
  const auto answer =
      send(host, "POST", "/db/_bulk_docs",
           fmt::format(R"({{"all_or_nothing":{0},"docs":[{{"_id":"{1}","item":{3}}},{{"_id":"{2}","item":{3}}}]}})",
                       is_atomic, ids[0], ids[1], number));
  for (std::size_t n = 0; n < ids.size(); ++n) {
    auto& item = items_[ids[n]];
    const auto result = answer.json().at(n);
    if (result["error"].equals("conflict")) throw Violation("Carried out twice: " + ids[n]);
    if (result["ok"].is_true()) {
      item.creation.end = answer.when.end;
      item.revision = result["rev"].as_string();
    } else if (answer.verdict() != Verdict::unknown && result.text().find("may or may not") == std::string::npos) {
      item.creation.begin = kNever;
    }
  }
}

void Clients::write_items(Host& host, const std::string& partition) {
  const auto can_go = [&](const auto& item) {
    return item.first.starts_with(partition) && !item.second.revision.empty() && item.second.twin.empty() &&
           item.second.deletion.begin == kNever;
  };
  const auto doomed = one_in(3) ? std::ranges::find_if(items_, can_go) : items_.end();
  if (doomed == items_.end()) return create_items(host, partition);

  auto& [id, item] = *doomed;
  item.deletion.begin = now();
  const auto answer = send(host, "DELETE", "/db/" + id + "?rev=" + item.revision);
  if (answer.status == 404 || answer.status == 409) throw Violation("Wrong read: a deletion does not find " + id);
  if (answer.verdict() == Verdict::done) item.deletion.end = answer.when.end;
  if (answer.verdict() == Verdict::refused) item.deletion.begin = kNever;
}

void Clients::check_items(const std::string& read, const std::string& prefix, Interval when,
                          const std::set<std::string>& found) const {
  for (const auto& [id, item] : items_) {
    if (!id.starts_with(prefix)) continue;
    item.check(id, read, when, found.contains(id));
    if (!item.twin.empty() && found.contains(id) != found.contains(item.twin))
      throw Violation("Wrong read: " + read + " has half of the batch of " + id);
  }
}

void Clients::query() {
  const auto partition = one_in(2) ? any_partition() : "";
  const auto path = partition.empty() ? "/db" : "/db/_partition/" + partition;
  const bool is_by_index = one_in(2);
  // A short query takes another way to other nodes.
  const bool is_short = one_in(2) && items_.size() < kShortLimit / 2;
  std::string body = is_short ? fmt::format(R"({{"limit":{}}})", kShortLimit) : "{}";
  if (is_by_index) body = !partition.empty() ? kByPartitionIndex : is_short ? kShortByIndex : kByIndex;
  const auto target = path + (is_by_index ? "/_find" : "/_all_docs");
  const auto answer = send(any_host(), "POST", target, body);
  if (answer.status != 200) return;
  check_items(target, partition, answer.when,
              is_by_index ? ids_in(answer.json()["docs"], "_id") : ids_in(answer.json()["rows"], "id"));
}

void Clients::take_changes(Feed& feed, JsonView changes, Interval when) {
  for (const auto change : changes["results"].elements()) {
    feed.revisions[change["id"].as_string()] = change["changes"].at(0)["rev"].as_string();
  }
  feed.since = changes["last_seq"].as_string();
  std::set<std::string> live;
  for (const auto& [id, revision] : feed.revisions) {
    if (revision.starts_with("1-")) live.insert(id);
  }
  check_items("the feed of " + feed.path, feed.path == "/db" ? "" : feed.path.substr(feed.path.rfind('/') + 1), when,
              live);
}

void Clients::follow(Feed& feed) {
  const auto answer = send(any_host(), "GET", feed.path + "/_changes?since=" + feed.since);
  if (answer.status == 200) take_changes(feed, answer.json(), answer.when);
}

void Clients::add_index() {
  const auto name = fmt::format("index{}", ++last_number_);
  const auto body = fmt::format(R"({{"index":{{"fields":["item","{0}"]}},"name":"{0}","ddoc":"{0}"}})", name);
  if (send(any_host(), "POST", "/db/_index", body).verdict() != Verdict::done) return;
  const auto read = send(any_host(), "GET", "/db/_index");
  if (read.status == 200 && !ids_in(read.json()["indexes"], "name").contains(name))
    throw Violation("Wrong read: the catalog misses " + name);
}

void Clients::add_and_delete_database() {
  const auto name = fmt::format("/other{}", ++last_number_);
  auto& database = databases_[name];
  for (auto [method, change] : {std::pair("PUT", &database.creation), {"DELETE", &database.deletion}}) {
    change->begin = now();
    const auto answer = send(any_host(), method, name + (change == &database.creation ? "?q=1" : ""));
    if (answer.verdict() != Verdict::done) return;
    change->end = answer.when.end;
    const auto read = send(any_host(), "GET", name + "/_revs_limit");
    if (read.status == 200 || read.status == 404) database.check(name, "the catalog", read.when, read.status == 200);
  }
}

void Clients::finish() {
  is_finishing_ = true;
  hurry();
  for (const auto fiber : fibers_) join(fiber);
}

void Clients::check(Lasting lasting) {
  const auto all = insist(hosts_, 200, "GET", "/db/_all_docs?include_docs=true");
  const Interval when{now(), now()};
  std::map<std::string, JsonView> documents;
  for (const auto row : JsonView(all)["rows"].elements()) documents[row["id"].as_string()] = row["doc"];
  for (const auto& [id, history] : registers_)
    history.check_linearizable(id, documents.contains(id) ? list_in(documents[id]) : Register::List(), lasting);

  auto items = ids_in(JsonView(all)["rows"], "id");
  check_items("the last _all_docs", "", when, items);
  std::erase_if(items, [this](const auto& id) { return !items_.contains(id); });
  if (ids_in(JsonView(insist(hosts_, 200, "POST", "/db/_find", kByIndex))["docs"], "_id") != items)
    throw Violation("Wrong index: it has other documents than _all_docs.");

  for (auto& feed : feeds_) {
    const auto changes = insist(hosts_, 200, "GET", feed.path + "/_changes?since=" + feed.since);
    take_changes(feed, JsonView(changes), when);
  }
  for (const auto& [id, document] : documents) {
    const auto& seen = feeds_.front().revisions[id];
    const auto revision = document["_rev"].as_string();
    // A revision starts with its generation.
    const bool is_of_lost_write =
        lasting == Lasting::acknowledged && std::atoi(seen.c_str()) > std::atoi(revision.c_str());
    if (seen != revision && !is_of_lost_write) throw Violation("Incomplete feed: it lacks the last change of " + id);
  }
}

}  // namespace sectional::simulation
