#include "http/openapi/description.hpp"
#include "http/routing/handlers.hpp"

namespace sectional::handlers {

Task<Response> openapi(Request& request) {
  auto text = co_await request.call.offload([](Budget& /*budget*/) {
    static const auto description = sectional::openapi::describe_api();
    return description;
  });
  co_return Response::of_json(std::move(text));
}

}  // namespace sectional::handlers
