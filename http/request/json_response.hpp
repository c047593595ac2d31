#pragma once

#include "base/json/json_writer.hpp"
#include "http/request/request.hpp"

namespace sectional {

/// Answers with the JSON that `write(json, budget)` writes. As in `Call::attempt`, it may run twice.
template <class Write>
Task<Response> respond_with_json(Request& request, Write write) {
  auto answer = co_await request.call.attempt([&](Budget& budget) {
    std::string body;
    JsonWriter json(body);
    write(json, budget);
    return body;
  });
  co_return Response::of_json(std::move(answer));
}

}  // namespace sectional
