#pragma once

#include "base/json/json_writer.hpp"
#include "http/request/request.hpp"

namespace sectional {

/// Responds with the JSON that `write(json, budget)` writes. `write` may run twice: first on the network thread, and
/// again on the pool if it would block there.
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
