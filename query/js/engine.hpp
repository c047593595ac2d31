#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

struct OpaqueJSContext;
struct OpaqueJSContextGroup;
struct OpaqueJSValue;

// JavaScriptCore, as a sandbox child uses it from its one thread. The server's own process never starts it.

namespace sectional {

/// One heap and interpreter. It lasts as long as the process.
class JsEngine {
 public:
  JsEngine();

 private:
  friend class JsContext;
  const OpaqueJSContextGroup* group_;
};

/// A JavaScript context with its own globals, and with `runtime.js` loaded.
class JsContext {
 public:
  explicit JsContext(const JsEngine& engine);
  ~JsContext();
  JsContext(const JsContext&) = delete;
  JsContext& operator=(const JsContext&) = delete;

  /// Calls a method of the runtime. Arguments and result are UTF-8. The runtime catches what scripts
  /// throw, so an exception that escapes it is the engine's lack of memory, and becomes `std::bad_alloc`.
  std::string call(std::string_view method, std::initializer_list<std::string_view> arguments = {});

 private:
  OpaqueJSContext* context_;
  OpaqueJSValue* runtime_ = nullptr;
};

}  // namespace sectional
