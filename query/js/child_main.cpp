#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <list>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "base/bytes.hpp"
#include "base/json/json_writer.hpp"
#include "query/js/confinement.hpp"
#include "query/js/engine.hpp"
#include "query/js/protocol.hpp"
#include "query/js/sandbox.hpp"

namespace sectional {
namespace {

/// A context is costly to make, so all the views of a database should keep theirs.
constexpr std::size_t kMaxContexts = 128;
constexpr std::size_t kMostUnsentBytes = 32 << 10;

// A child has nothing to do without the server, so `receive` and `send_to_parent` exit when the channel closes.

std::string receive(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t at = 0; at < size;) {
    const auto count = read(kChannelDescriptor, bytes.data() + at, size - at);
    if (count == 0 || (count < 0 && errno != EINTR)) std::_Exit(EXIT_SUCCESS);
    if (count > 0) at += static_cast<std::size_t>(count);
  }
  return bytes;
}

void send_to_parent(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = write(kChannelDescriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) std::_Exit(EXIT_SUCCESS);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void send_to_parent(Reply reply, const std::string& json = {}) {
  send_to_parent(static_cast<char>(reply) + json + '\n');
}

/// Replaces each unpaired surrogate with U+FFFD, since it is not valid Unicode. `JSON.stringify` escapes a surrogate
/// only if it is unpaired, as when `slice` cuts an emoji in half.
void replace_lone_surrogates(std::string& json) {
  for (auto at = json.find('\\'); at != std::string::npos; at = json.find('\\', at + 2)) {
    if (json.compare(at, 3, "\\ud") == 0 && at + 6 <= json.size() && json[at + 3] >= '8')
      json.replace(at + 2, 4, "fffd");
  }
}

/// Answers requests, and keeps the contexts of the scripts that it ran last.
class Interpreter {
 public:
  /// Runs a warm-up script, so that the engine reads its lazily loaded files before seccomp forbids that.
  Interpreter() {
    JsContext context(engine_);
    context.call("compile", {json_string("function () { new Date().toLocaleString(Math.random() < 1 && 'en'); }"), ""});
    context.call("begin", {"map", "", "[{}]"});
  }

  void answer(std::string_view request) {
    std::string_view items;
    std::optional<JsSharedInput> shared_items;
    for (ByteReader reader(request); !reader.done();) {
      const auto command = reader.sized();
      const auto owner = reader.sized();
      const auto source = reader.sized();
      const auto modules = reader.sized();
      if (const auto own_items = reader.sized(); !own_items.empty()) {
        items = own_items;
        shared_items.reset();
      }
      const auto shared = reader.sized();
      auto* context = context_of(owner, source, modules);
      if (context == nullptr) continue;

      if (!shared_items && !reader.done()) shared_items.emplace(*context, items);
      auto lines = shared_items ? context->call("begin", {command, shared}, &*shared_items)
                                : context->call("begin", {command, shared, items});
      for (; lines.ends_with('+'); lines = context->call("step")) {
        unsent_.append(lines, 0, lines.size() - 1);
        flush();
      }
      // Each write wakes the server, so the short answers of several parts go together.
      if ((unsent_ += lines).size() >= kMostUnsentBytes) flush();
    }
    flush();
  }

 private:
  struct Compiled {
    explicit Compiled(const JsEngine& engine) : context(engine) {}
    JsContext context;
    Script script;
  };

  void flush() {
    auto lines = std::exchange(unsent_, {});
    replace_lone_surrogates(lines);
    send_to_parent(lines);
  }

  /// The script's context, cached or newly compiled. If it does not compile, answers with the error and returns null.
  JsContext* context_of(std::string_view owner, std::string_view source, std::string_view modules) {
    const auto found = std::ranges::find_if(recent_, [&](const Compiled& known) {
      return known.script.owner == owner && known.script.source == source && known.script.modules == modules;
    });
    if (found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
      return &found->context;
    }
    if (recent_.size() == kMaxContexts) recent_.pop_back();
    auto& fresh = recent_.emplace_front(engine_);
    if (const auto refusal = fresh.context.call("compile", {json_string(source), modules}); !refusal.empty()) {
      recent_.pop_front();
      unsent_ += refusal;
      return nullptr;
    }
    fresh.script = {.owner = std::string(owner), .source = std::string(source), .modules = std::string(modules)};
    return &fresh.context;
  }

  JsEngine engine_;
  /// The cached contexts, most recently used first.
  std::list<Compiled> recent_;
  std::string unsent_;
};

[[noreturn]] void serve() {
  die_with_pipe(kLifelineDescriptor);
  limit_memory_for_engine_start();
  Interpreter interpreter;
  limit_memory_growth(kScriptMemoryBytes);
  restrict_system_calls(kChannelDescriptor);
  send_to_parent(Reply::ready);
  for (;;) {
    const auto size = ByteReader(receive(sizeof(std::uint64_t))).fixed64();
    interpreter.answer(receive(size));
  }
}

}  // namespace

int run_sandbox_child() {
  try {
    serve();
  } catch (const std::system_error& error) {
    send_to_parent(Reply::not_confined, json_string(error.what()));
  } catch (const std::bad_alloc&) {
    send_to_parent(Reply::out_of_memory);
  }
  // Exit handlers would need system calls that are no longer allowed.
  std::_Exit(EXIT_FAILURE);
}

}  // namespace sectional
