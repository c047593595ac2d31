#include "config/config.hpp"

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "config/setting_fault.hpp"
#include "http/routing/handlers.hpp"
#include "server/access/authenticator.hpp"

namespace sectional::handlers {
namespace {

SettingName setting_name(const Request& request) {
  SettingName name{std::string(request.arguments.at(1)), std::string(request.arguments.at(2))};
  if (!is_utf8(name.section) || !is_utf8(name.key)) throw Error::bad_request("A setting's name must be valid UTF-8.");
  return current_name(std::move(name));
}

SettingName changeable_name(const Request& request) {
  auto name = setting_name(request);
  if (request.node.authenticator().settings()->may_change(name)) return name;
  throw Error::invalid("modification_not_allowed", "This setting is not in chttpd/config_whitelist.");
}

Error unknown_setting() {
  return Error::not_found("unknown_config_value");
}

/// The text as valid UTF-8. A setting from a file or the command line may hold other bytes.
std::string printable(const std::string& text) {
  return is_utf8(text) ? text : excerpt(text, text.size());
}

void put_section(JsonWriter& json, const SettingValues& values, const std::string& section) {
  json.begin_object();
  for (auto at = values.lower_bound({section, ""}); at != values.end() && at->first.section == section; ++at) {
    json.member(printable(at->first.key), printable(at->second));
  }
  json.end_object();
}

}  // namespace

Task<Response> node_name(Request& request) {
  request.require_this_node();
  co_return Response::of_json(R"({"name":)" + json_string(request.node.name()) + "}");
}

Task<Response> get_config(Request& request) {
  request.require_this_node();
  const auto values = co_await request.call.offload([&](Budget& /*budget*/) { return request.node.config().values(); });
  std::string body;
  JsonWriter json(body);
  if (request.arguments.size() == 3) {
    const auto found = values.find(setting_name(request));
    if (found == values.end()) throw unknown_setting();
    json.value(printable(found->second));
  } else if (request.arguments.size() == 2) {
    put_section(json, values, std::string(request.arguments[1]));
  } else {
    json.begin_object();
    const std::string* last = nullptr;
    for (const auto& [name, value] : values) {
      if (last == nullptr || *last != name.section)
        put_section(json.key(printable(name.section)), values, name.section);
      last = &name.section;
    }
    json.end_object();
  }
  co_return Response::of_json(std::move(body));
}

Task<Response> put_config(Request& request) {
  request.require_this_node();
  const auto name = changeable_name(request);
  const auto value = co_await request.json_body();
  if (!value.is_string()) throw Error::bad_request("A setting's value must be a JSON string, as in \"10\".");
  const auto fault = setting_fault(request.settings, name, value.as_string());
  if (fault && fault->kind != SettingFault::Kind::unknown) throw Error::bad_request(fault->message);
  const auto previous = co_await request.call.offload(
      [&](Budget& /*budget*/) { return request.node.change_setting(name, value.as_string()); });
  co_return Response::of_json(json_string(printable(previous.value_or(""))));
}

Task<Response> reload_config(Request& request) {
  request.require_this_node();
  co_await request.call.offload([&](Budget& /*budget*/) { request.node.reload_settings(); });
  co_return Response::ok();
}

Task<Response> delete_config(Request& request) {
  request.require_this_node();
  const auto name = changeable_name(request);
  const auto previous = co_await request.call.offload(
      [&](Budget& /*budget*/) { return request.node.change_setting(name, std::nullopt); });
  if (!previous) throw unknown_setting();
  co_return Response::of_json(json_string(printable(*previous)));
}

}  // namespace sectional::handlers
