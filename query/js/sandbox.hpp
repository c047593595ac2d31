#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/budget.hpp"
#include "base/error.hpp"

namespace sectional {

struct Settings;

/// One JavaScript function of a design document.
struct Script {
  /// The database's uuid. Scripts that differ in `owner`, `source` or `modules` share no JavaScript state.
  std::string owner;
  /// Names the script in logs and errors, as in `db/_design/app/_view/by_date`.
  std::string label;
  std::string source;
  /// The JSON object in which `require` resolves paths, as in `{"views":{"lib":{...}}}`. May be empty.
  std::string modules;
};

/// Runs scripts in confined child processes of this binary, started on demand and replaced when they die.
/// Any thread may call it, and every call blocks.
///
/// Besides what is said below, a call throws an `Error` whose reason names the script and the cause when the script
/// does not compile (`compilation_error`), runs longer than `couchdb/os_process_timeout` on one document, or runs out
/// of memory (both `os_process_error`).
class Sandbox {
 public:
  /// `executable` calls `run_sandbox_child` when its first argument is `kSandboxArgument`.
  Sandbox(std::string executable, const Settings& settings);
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  /// Why the script does not compile to a function, or nothing if it does.
  std::optional<std::string> compile_error(const Script& script);

  /// What a script has thrown, by the places of the documents.
  using Thrown = std::map<std::size_t, std::string>;

  /// For each document's JSON, a JSON array of the `[key, value]` pairs that the script passed to `emit`.
  /// A document on which the script throws is logged, is noted in `thrown`, and gives `[]`.
  std::vector<std::string> map(const Script& script, std::span<const std::string> documents, Thrown* thrown = nullptr);

  /// The arguments and the result of one call of `map`.
  struct MapCall {
    const Script& script;
    std::span<const std::string> documents;
    Thrown& thrown;
    std::vector<std::string> results;
  };
  /// Makes small calls of `map`, at least one and all of one owner, in one round trip. If any script breaks a limit, or
  /// the budget ends, it throws an error that need not name the script.
  void map_jointly(std::span<MapCall> maps, Budget& budget);

  /// For each document's JSON, a JSON array with the first four arguments of each call of `index`, padded with null.
  /// A document on which the script throws is logged, is noted in `thrown`, and gives `[]`.
  std::vector<std::string> index(const Script& script, std::span<const std::string> documents,
                                 Thrown* thrown = nullptr);

  /// The JSON result of `script(keys, values, rereduce)`, where `keys` and `values` are JSON. If the script throws,
  /// that is logged and the result is `null`. Throws `timeout` at the budget's deadline.
  std::string reduce(const Script& script, std::string_view keys, std::string_view values, bool rereduce,
                     Budget& budget);

  // `filter`, `validate` and `update` throw `timeout` at the budget's deadline, and bind `this` to `script.modules`.

  /// For each document's JSON, whether `script(doc, req)` is truthy. Throws `script_error` if it throws on any.
  std::vector<bool> filter(const Script& script, std::span<const std::string> documents, std::string_view request_json,
                           Budget& budget);

  /// For each `[newDoc, oldDoc]`, the error that `script(newDoc, oldDoc, userCtx, secObj)` throws, if any: `forbidden`,
  /// `unauthorized`, `not_found`, or for anything else `script_error`.
  std::vector<std::optional<Error>> validate(const Script& script, std::span<const std::string> changes,
                                             std::string_view user_json, std::string_view security_json,
                                             Budget& budget);

  /// The JSON result of `script(doc, req)`, empty for `undefined`. If the script throws, this throws `forbidden`,
  /// `unauthorized`, `not_found`, or for anything else `script_error`.
  std::string update(const Script& script, std::string_view document_json, std::string_view request_json,
                     Budget& budget);

  /// Ends the children. Calls in progress and later ones throw `service_unavailable`.
  void stop();

 private:
  class Runner;
  std::unique_ptr<Runner> runner_;
};

inline constexpr std::string_view kSandboxArgument = "sandbox";

/// The main function of a child process.
int run_sandbox_child();

}  // namespace sectional
