#include "query/js/sandbox.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/json/json_parse.hpp"
#include "base/json/json_view.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "config/machine.hpp"
#include "config/settings.hpp"
#include "query/js/child_pool.hpp"
#include "query/js/protocol.hpp"
#include "query/js/script_log.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;
using Cause = ChildLost::Cause;

constexpr std::size_t kMaxResultDepth = 1000;
constexpr std::size_t kMaxCallResultBytes = 256 << 20;
/// Items are sent in requests of about this size, which the child parses at once.
constexpr std::size_t kRequestBytes = 48 << 10;
constexpr auto kStartTime = 30s;
constexpr auto kIdleTime = 30s;

/// One entry of `commands` in `runtime.js`.
struct Command {
  std::string_view name;
  /// If not zero, a result is an array of arrays of this size.
  std::size_t row_size;
  /// The result of an item on which the script throws. If empty, the result is `{"threw": cause}`.
  std::string_view fallback;
};

constexpr Command kCompile{"compile", 0, "null"};
constexpr Command kMap{"map", 2, "[]"};
constexpr Command kIndex{"index", 4, "[]"};
constexpr Command kReduce{"reduce", 0, "null"};
constexpr Command kFilter{"filter", 0, ""};
constexpr Command kValidate{"validate", 0, ""};
constexpr Command kUpdate{"update", 0, ""};

/// One call of the sandbox: its input, and its results so far.
struct Call {
  const Command& command;
  const Script& script;
  std::span<const std::string> items;
  Budget& budget;
  /// JSON that is passed to the script along with every item. May be empty.
  std::string_view shared;
  Sandbox::Thrown* thrown = nullptr;

  std::vector<std::string> results;
  std::size_t result_bytes = 0;
  /// Set if the script made the call fail. The text follows the script's name in the error, as in "timed out: ...".
  std::optional<std::string> failure;
  std::optional<std::string> compile_error;
};

ChildPool::Limits pool_limits() {
  const std::size_t cores = std::max(2U, usable_cores());
  return {cores + 4, cores, kIdleTime};
}

/// How many of the leading `items` make about `kRequestBytes`.
std::size_t items_in_request(std::span<const std::string> items) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < items.size() && bytes < kRequestBytes; ++count) bytes += items[count].size() + 1;
  return count;
}

/// Appends one part of a request, which runs the call's script on `items`, or if there are none on those of the part
/// before.
void put_part(std::string& parts, const Call& call, std::span<const std::string> items) {
  std::string list;
  for (const auto& item : items) list.append(list.empty() ? "[" : ",").append(item);
  if (!items.empty()) list += ']';
  const auto& script = call.script;
  for (const auto field : std::initializer_list<std::string_view>{call.command.name, script.owner, script.source,
                                                                  script.modules, list, call.shared}) {
    put_sized(parts, field);
  }
}

std::string request_of(const std::string& parts) {
  std::string request;
  put_fixed64(request, parts.size());
  return request + parts;
}

std::string message_of(std::string_view json) {
  const auto checked = parse_json_or_missing(json, kMaxResultDepth);
  if (!JsonView(checked).is_string()) throw ChildLost{Cause::malformed_reply};
  return JsonView(checked).as_string();
}

bool has_rows_of_size(JsonView result, std::size_t size) {
  const auto has_size = [&](JsonView row) { return row.is_array() && row.size() == size; };
  return result.is_array() && std::ranges::all_of(result.elements(), has_size);
}

std::string name_of(const Script& script) {
  return "The function of " + excerpt(script.label);
}

/// The error that a result encodes, if any. Results of `verdict` in `runtime.js`, and of commands without a fallback,
/// can encode errors.
std::optional<Error> error_of(const Script& script, JsonView result) {
  for (const auto& [name, reason] : result.members()) {
    if (name.equals("forbidden")) return Error::forbidden(reason.as_text());
    if (name.equals("unauthorized")) return Error::unauthorized(reason.as_text());
    if (name.equals("not_found")) return Error::not_found(reason.as_text());
    if (name.equals("threw"))
      return Error::internal("script_error", name_of(script) + " " + reason.as_text())
          .because(ErrorCause::script_threw);
  }
  return std::nullopt;
}

/// Waits for the child to report that it has confined itself, and throws otherwise: no script may run unconfined.
void await_start(ChildProcess& child, Deadline deadline) {
  std::string cause = "it ended or stalled";
  try {
    const auto line = child.read_line(std::min(deadline, Clock::now() + kStartTime));
    if (Reply{line[0]} == Reply::ready) return;
    cause = excerpt(message_of(line.substr(1)));
  } catch (const ChildLost&) {
    if (Clock::now() >= deadline) throw Error::timeout();
  }
  throw Error::script_process_failed("A JavaScript process could not be started: " + cause + ".");
}

}  // namespace

class Sandbox::Runner {
 public:
  Runner(std::string executable, const Settings& settings)
      : settings_(settings), pool_(std::move(executable), pool_limits()) {}

  /// Runs the call, and returns one result for each item. Throws if the script does not compile or breaks a limit.
  std::vector<std::string> results(Call call) {
    run(call);
    if (call.compile_error) {
      throw Error::invalid("compilation_error", name_of(call.script) + " does not compile: " + *call.compile_error);
    }
    if (call.failure) throw Error::script_process_failed(name_of(call.script) + " " + *call.failure);
    return std::move(call.results);
  }

  std::optional<std::string> compile_error(const Script& script) {
    const std::string item = "null";
    auto budget = Budget::until(Clock::now() + std::chrono::milliseconds(settings_.request_timeout_ms()));
    Call call{kCompile, script, {&item, 1}, budget};
    run(call);
    return call.failure ? "Its top-level code " + *call.failure : call.compile_error;
  }

  /// Runs calls of one owner with one request. Throws if any of them fails, or if they outlast the budget of the first.
  void run_jointly(std::span<Call> calls) {
    std::string parts;
    std::span<const std::string> sent;
    for (const auto& call : calls) {
      // Nothing is read for a call without items, so the child must not answer it.
      if (call.items.empty()) continue;
      const bool repeats = call.items.data() == sent.data() && call.items.size() == sent.size();
      sent = call.items;
      put_part(parts, call, repeats ? std::span<const std::string>() : sent);
    }
    const auto& owner = calls.front().script.owner;
    const auto deadline = calls.front().budget.deadline();
    auto lease = pool_.acquire(tenant_named(owner), std::hash<std::string>()(owner), deadline);
    auto& child = lease.child();
    try {
      if (child.is_new()) await_start(child, deadline);
      child.write(request_of(parts), deadline);
      for (auto& call : calls) {
        read_answer(child, call, call.items.size());
        if (call.compile_error) throw Error::script_process_failed(name_of(call.script) + " does not compile.");
      }
    } catch (const ChildLost& lost) {
      throw Error::script_process_failed("One of several functions " + describe(lost.cause));
    }
    lease.keep();
  }

  void stop() { pool_.stop(); }

 private:
  void run(Call& call) {
    if (call.items.empty()) return;
    call.results.reserve(call.items.size());
    const std::hash<std::string> hash;
    auto lease = pool_.acquire(tenant_named(call.script.owner), hash(call.script.owner) ^ hash(call.script.source),
                               call.budget.deadline());
    for (;;) {
      auto& child = lease.child();
      const bool is_new = child.is_new();
      try {
        if (is_new) await_start(child, call.budget.deadline());
        while (call.results.size() < call.items.size() && !call.compile_error) exchange(child, call);
        lease.keep();
        return;
      } catch (const Error&) {
        pool_.require_running();
        throw;
      } catch (const ChildLost& lost) {
        lease.discard();
        pool_.require_running();
        if (Clock::now() >= call.budget.deadline()) throw Error::timeout();
        // A reused child may have been killed while idle, or be full of other scripts' data. So retry, and blame the
        // script only if a new child fails.
        if (!is_new && (lost.cause == Cause::ended || lost.cause == Cause::memory)) continue;
        call.failure = describe(lost.cause);
        return;
      }
    }
  }

  Deadline item_deadline(const Call& call) const {
    return std::min(call.budget.deadline(), Clock::now() + std::chrono::milliseconds(settings_.script_timeout_ms()));
  }

  /// Sends one request and reads its answer.
  void exchange(ChildProcess& child, Call& call) {
    const auto rest = call.items.subspan(call.results.size());
    const auto count = items_in_request(rest);
    std::string part;
    put_part(part, call, rest.first(count));
    child.write(request_of(part), item_deadline(call));
    read_answer(child, call, count);
  }

  /// Reads the results of the call's next `count` items.
  void read_answer(ChildProcess& child, Call& call, std::size_t count) {
    auto deadline = item_deadline(call);
    for (const auto end = call.results.size() + count; call.results.size() < end;) {
      call.budget.check();
      const auto line = child.read_line(deadline);
      const auto json = line.substr(1);
      switch (Reply{line[0]}) {
        case Reply::result:
          take_result(call, json);
          break;
        case Reply::threw:
          skip_item(call, "threw " + message_of(json));
          break;
        case Reply::log:
          log_.write(ScriptLog::Level::info, call.script.label, message_of(json));
          continue;
        case Reply::not_compiled:
          call.compile_error = excerpt(message_of(json), 300);
          return;
        case Reply::out_of_memory:
          throw ChildLost{Cause::memory};
        default:
          throw ChildLost{Cause::malformed_reply};
      }
      deadline = item_deadline(call);
    }
  }

  void take_result(Call& call, std::string_view json) {
    call.result_bytes += json.size();
    if (call.result_bytes > kMaxCallResultBytes) throw ChildLost{Cause::oversized_reply};
    auto result = parse_json_or_missing(json, kMaxResultDepth);
    if (result.empty()) {
      skip_item(call, "gave a result that is nested too deeply or is not JSON");
    } else if (call.command.row_size != 0 && !has_rows_of_size(JsonView(result), call.command.row_size)) {
      skip_item(call, "gave malformed rows");
    } else {
      call.results.push_back(std::move(result));
    }
  }

  void skip_item(Call& call, const std::string& cause) {
    if (call.command.fallback.empty()) {
      call.results.push_back(R"({"threw":)" + json_string(cause) + "}");
      return;
    }
    const auto id = JsonView(call.items[call.results.size()])["_id"];
    log_.write(ScriptLog::Level::warning, call.script.label,
               (id ? "skipped document " + excerpt(id.text()) + ": the function " : "the function ") + cause);
    if (call.thrown != nullptr) (*call.thrown)[call.results.size()] = "The function " + cause;
    call.results.emplace_back(call.command.fallback);
  }

  std::string describe(Cause cause) const {
    const auto memory = std::to_string(kScriptMemoryBytes >> 20) + " MB";
    switch (cause) {
      case Cause::deadline:
        return "timed out: one call ran for more than " + std::to_string(settings_.script_timeout_ms()) +
               " ms (couchdb/os_process_timeout).";
      case Cause::memory:
        return "ran out of memory: it may use " + memory + ".";
      case Cause::ended:
        return "ended its process, most likely by running out of memory: it may use " + memory + ".";
      case Cause::oversized_reply:
        return "produced too much output.";
      case Cause::malformed_reply:
        break;
    }
    return "made its process send a malformed reply.";
  }

  const Settings& settings_;
  ScriptLog log_;
  ChildPool pool_;
};

Sandbox::Sandbox(std::string executable, const Settings& settings)
    : runner_(std::make_unique<Runner>(std::move(executable), settings)) {}

Sandbox::~Sandbox() = default;

std::optional<std::string> Sandbox::compile_error(const Script& script) {
  return runner_->compile_error(script);
}

std::vector<std::string> Sandbox::map(const Script& script, std::span<const std::string> documents, Thrown* thrown) {
  auto budget = Budget::unlimited();
  Call call{kMap, script, documents, budget};
  call.thrown = thrown;
  return runner_->results(std::move(call));
}

void Sandbox::map_jointly(std::span<MapCall> maps, Budget& budget) {
  std::vector<Call> calls;
  for (auto& map : maps) calls.push_back({kMap, map.script, map.documents, budget, {}, &map.thrown});
  runner_->run_jointly(calls);
  for (std::size_t i = 0; i < maps.size(); ++i) maps[i].results = std::move(calls[i].results);
}

std::vector<std::string> Sandbox::index(const Script& script, std::span<const std::string> documents, Thrown* thrown) {
  auto budget = Budget::unlimited();
  Call call{kIndex, script, documents, budget};
  call.thrown = thrown;
  return runner_->results(std::move(call));
}

std::string Sandbox::reduce(const Script& script, std::string_view keys, std::string_view values, bool rereduce,
                            Budget& budget) {
  budget.require_blocking();
  std::string item = "[";
  item.append(keys).append(",").append(values).append(rereduce ? ",true]" : ",false]");
  return std::move(runner_->results({kReduce, script, {&item, 1}, budget}).front());
}

std::vector<bool> Sandbox::filter(const Script& script, std::span<const std::string> documents,
                                  std::string_view request_json, Budget& budget) {
  budget.require_blocking();
  std::vector<bool> passes;
  for (const auto& result : runner_->results({kFilter, script, documents, budget, request_json})) {
    if (auto error = error_of(script, JsonView(result))) throw *error;
    passes.push_back(JsonView(result).is_true());
  }
  return passes;
}

std::vector<std::optional<Error>> Sandbox::validate(const Script& script, std::span<const std::string> changes,
                                                    std::string_view user_json, std::string_view security_json,
                                                    Budget& budget) {
  budget.require_blocking();
  const auto shared = "[" + std::string(user_json) + "," + std::string(security_json) + "]";
  std::vector<std::optional<Error>> refusals;
  for (const auto& result : runner_->results({kValidate, script, changes, budget, shared})) {
    refusals.push_back(error_of(script, JsonView(result)));
  }
  return refusals;
}

std::string Sandbox::update(const Script& script, std::string_view document_json, std::string_view request_json,
                            Budget& budget) {
  budget.require_blocking();
  const auto item = "[" + std::string(document_json) + "," + std::string(request_json) + "]";
  const auto results = runner_->results({kUpdate, script, {&item, 1}, budget});
  const JsonView result(results.front());
  if (auto error = error_of(script, result)) throw *error;
  return std::string(result["value"].text());
}

void Sandbox::stop() {
  runner_->stop();
}

}  // namespace sectional
