#include "http/authentication.hpp"

#include "model/text.hpp"
#include "server/admins.hpp"

namespace sectional {
namespace {

Error unauthorized(const std::string& reason) {
  return {ErrorKind::unauthorized, "unauthorized", reason};
}

}  // namespace

Task<void> authenticate(Request& request) {
  constexpr std::string_view kScheme = "basic ";
  const auto header = request.head.header("authorization");
  if (lower_case(header.substr(0, kScheme.size())) != kScheme) co_return;
  const auto login = from_base64(header.substr(header.find_last_of(' ') + 1));
  const auto colon = login ? login->find(':') : std::string::npos;
  if (colon == std::string::npos) co_return;

  const auto name = std::string_view(*login).substr(0, colon);
  const auto password = std::string_view(*login).substr(colon + 1);
  auto& admins = request.node.admins();
  if (!admins.remembers(name, password)) {
    const bool right = co_await request.call.offload_to(
        request.node.password_pool(), [&](Budget& /*budget*/) { return admins.verify(name, password); });
    if (!right) throw unauthorized("Name or password is incorrect.");
  }
  request.author.user = {std::string(name), {"_admin"}};
}

void authorise(const Request& request, Access access) {
  if (access == Access::anyone || request.author.user.name) return;
  throw unauthorized(access == Access::server_admin ? "You are not a server admin."
                                                    : "You are not authorized to access this db.");
}

}  // namespace sectional
