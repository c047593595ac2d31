#include "query/js/engine.hpp"

#include <JavaScriptCore/JavaScript.h>
#include <unicode/unistr.h>

#include <array>
#include <memory>
#include <new>

namespace sectional {
namespace {

constexpr std::string_view kRuntimeSource =
#include "runtime.inc"
    ;

using JsString = std::unique_ptr<OpaqueJSString, decltype(&JSStringRelease)>;

/// ICU decodes faster than `JSStringCreateWithUTF8CString`.
JsString js_string(std::string_view text) {
  const auto wide = icu::UnicodeString::fromUTF8(text);
  if (wide.isBogus()) throw std::bad_alloc();
  return {JSStringCreateWithCharacters(reinterpret_cast<const JSChar*>(wide.getBuffer()), wide.length()),
          JSStringRelease};
}

template <class Pointer>
Pointer or_out_of_memory(Pointer result) {
  if (result == nullptr) throw std::bad_alloc();
  return result;
}

}  // namespace

JsEngine::JsEngine() : group_(JSContextGroupCreate()) {}

JsSharedInput::JsSharedInput(const JsContext& maker, std::string_view json) : context_(maker.context_) {
  const std::array halves{JSValueMakeString(context_, js_string(json).get()), JSValueMakeNull(context_)};
  pair_ = or_out_of_memory(JSObjectMakeArray(context_, halves.size(), halves.data(), nullptr));
  JSValueProtect(JSGlobalContextRetain(context_), pair_);
}

JsSharedInput::~JsSharedInput() {
  JSValueUnprotect(context_, pair_);
  JSGlobalContextRelease(context_);
}

JsContext::JsContext(const JsEngine& engine) : context_(JSGlobalContextCreateInGroup(engine.group_, nullptr)) {
  const auto* runtime = JSEvaluateScript(context_, js_string(kRuntimeSource).get(), nullptr, nullptr, 1, nullptr);
  runtime_ = JSValueToObject(context_, or_out_of_memory(runtime), nullptr);
  JSValueProtect(context_, runtime_);
}

JsContext::~JsContext() {
  JSValueUnprotect(context_, runtime_);
  JSGlobalContextRelease(context_);
}

std::string JsContext::call(std::string_view method, std::initializer_list<std::string_view> arguments,
                            const JsSharedInput* last) {
  // The collector finds values on the stack, but would not in a vector.
  std::array<JSValueRef, 3> values{};
  std::size_t count = 0;
  for (const auto argument : arguments) values.at(count++) = JSValueMakeString(context_, js_string(argument).get());
  if (last != nullptr) values.at(count++) = last->pair_;

  const auto* member = JSObjectGetProperty(context_, runtime_, js_string(method).get(), nullptr);
  auto* function = JSValueToObject(context_, member, nullptr);
  const auto* result = JSObjectCallAsFunction(context_, function, nullptr, count, values.data(), nullptr);
  const JsString text(or_out_of_memory(JSValueToStringCopy(context_, or_out_of_memory(result), nullptr)),
                      JSStringRelease);

  const icu::UnicodeString wide(false, JSStringGetCharactersPtr(text.get()),
                                static_cast<std::int32_t>(JSStringGetLength(text.get())));
  std::string bytes;
  wide.toUTF8String(bytes);
  return bytes;
}

}  // namespace sectional
