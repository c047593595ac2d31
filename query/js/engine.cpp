#include "query/js/engine.hpp"

#include <JavaScriptCore/JavaScript.h>

#include <array>
#include <memory>
#include <new>

namespace sectional {
namespace {

constexpr std::string_view kRuntimeSource =
#include "runtime.inc"
    ;

using JsString = std::unique_ptr<OpaqueJSString, decltype(&JSStringRelease)>;

JsString js_string(std::string_view text) {
  return {JSStringCreateWithUTF8CString(std::string(text).c_str()), JSStringRelease};
}

template <class Pointer>
Pointer or_out_of_memory(Pointer result) {
  if (result == nullptr) throw std::bad_alloc();
  return result;
}

}  // namespace

JsEngine::JsEngine() : group_(JSContextGroupCreate()) {}

JsContext::JsContext(const JsEngine& engine) : context_(JSGlobalContextCreateInGroup(engine.group_, nullptr)) {
  const auto* runtime = JSEvaluateScript(context_, js_string(kRuntimeSource).get(), nullptr, nullptr, 1, nullptr);
  runtime_ = JSValueToObject(context_, or_out_of_memory(runtime), nullptr);
  JSValueProtect(context_, runtime_);
}

JsContext::~JsContext() {
  JSValueUnprotect(context_, runtime_);
  JSGlobalContextRelease(context_);
}

std::string JsContext::call(std::string_view method, std::initializer_list<std::string_view> arguments) {
  // The collector finds values on the stack, but would not in a vector.
  std::array<JSValueRef, 2> values{};
  std::size_t count = 0;
  for (const auto argument : arguments) values.at(count++) = JSValueMakeString(context_, js_string(argument).get());

  const auto* member = JSObjectGetProperty(context_, runtime_, js_string(method).get(), nullptr);
  auto* function = JSValueToObject(context_, member, nullptr);
  const auto* result = JSObjectCallAsFunction(context_, function, nullptr, count, values.data(), nullptr);
  const JsString text(or_out_of_memory(JSValueToStringCopy(context_, or_out_of_memory(result), nullptr)),
                      JSStringRelease);

  const auto capacity = JSStringGetMaximumUTF8CStringSize(text.get());
  const auto bytes = std::make_unique_for_overwrite<char[]>(capacity);
  const auto size_with_nul = JSStringGetUTF8CString(text.get(), bytes.get(), capacity);
  if (size_with_nul == 0) throw std::bad_alloc();
  return {bytes.get(), size_with_nul - 1};
}

}  // namespace sectional
