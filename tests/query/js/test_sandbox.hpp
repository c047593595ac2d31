#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "config/settings.hpp"
#include "query/js/sandbox.hpp"

namespace sectional {

inline constexpr const char* kTestExecutable = "/proc/self/exe";

/// A sandbox whose children are the test binary.
struct TestSandbox {
  Settings settings;
  Sandbox sandbox{kTestExecutable, settings};

  /// What the source emits for one document.
  std::string emitted(const std::string& source, const std::string& document = "{}", const std::string& modules = "") {
    return sandbox.map({"owner", "db/view", source, modules}, {&document, 1}).at(0);
  }

  /// The JSON of an expression, in which `doc` is the document.
  std::string value_of(const std::string& expression, const std::string& document = "{}") {
    const auto rows = emitted("function (doc) { emit(0, " + expression + "); }", document);
    return rows.starts_with("[[0,") ? rows.substr(4, rows.size() - 6) : "threw";
  }
};

/// `name: reason` of the `Error` that `action` throws.
template <class Action>
std::string error_from(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.name() + ": " + error.reason();
  }
  return "no error";
}

}  // namespace sectional
