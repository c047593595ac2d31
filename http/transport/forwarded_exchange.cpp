#include "http/transport/forwarded_exchange.hpp"

#include "http/message/errors.hpp"

namespace sectional {

ForwardedExchange::ForwardedExchange(Executor& executor, cluster::ForwardedRequest request, CancelFlag cancelled)
    : Exchange(std::move(cancelled)),
      executor_(executor),
      peer_{std::move(request.address), request.secure, std::move(request.user), true},
      body_(std::move(request.body)),
      head_{std::move(request.method),
            std::move(request.target),
            {request.headers.begin(), request.headers.end()},
            body_.size()} {}

Task<void> ForwardedExchange::send(Response response, MemoryClaim& /*memory*/) {
  for (bool more = response.rest != nullptr; more;) more = co_await response.rest->produce(response.body);
  // The stream refers to the request, which ends first.
  response.rest.reset();
  response_ = std::move(response);
}

Task<cluster::ForwardedResponse> ForwardedExchange::serve(Node& node) {
  try {
    co_await serve_exchange(node, *this);
  } catch (const std::exception& thrown) {
    response_ = error_response(as_error(thrown));
  }
  co_return cluster::ForwardedResponse{response_.status, std::move(response_.content_type),
                                       std::move(response_.headers), std::move(response_.body)};
}

}  // namespace sectional
