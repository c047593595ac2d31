#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

struct OpaqueJSContext;
struct OpaqueJSContextGroup;
struct OpaqueJSValue;

// JavaScriptCore, as a sandbox child uses it from its one thread. The server's own process never starts it.

namespace sectional {

class JsContext;

/// One heap and interpreter. It lasts as long as the process.
class JsEngine {
 public:
  JsEngine();

 private:
  friend class JsContext;
  const OpaqueJSContextGroup* group_;
};

/// A JSON text that several contexts of one engine get, so that one of them can parse it for the others. It is an array
/// of the text and a place for the result.
class JsSharedInput {
 public:
  JsSharedInput(const JsContext& maker, std::string_view json);
  ~JsSharedInput();
  JsSharedInput(const JsSharedInput&) = delete;
  JsSharedInput& operator=(const JsSharedInput&) = delete;

 private:
  friend class JsContext;
  OpaqueJSContext* context_;
  OpaqueJSValue* pair_ = nullptr;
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
  /// `last` is a further argument, if it is given.
  std::string call(std::string_view method, std::initializer_list<std::string_view> arguments = {},
                   const JsSharedInput* last = nullptr);

 private:
  friend class JsSharedInput;
  OpaqueJSContext* context_;
  OpaqueJSValue* runtime_ = nullptr;
};

}  // namespace sectional
