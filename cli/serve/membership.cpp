#include "cli/serve/membership.hpp"

#include <boost/url/parse.hpp>

#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

constexpr std::size_t kLongestName = 100;

struct Origin {
  std::string text;
  std::string host;
};

Origin parse_origin(std::string_view text, const std::string& flag) {
  const auto url = boost::urls::parse_uri(text);
  if (!url || (url->scheme() != "http" && url->scheme() != "https") || url->host().empty() || url->has_userinfo() ||
      url->has_query() || url->encoded_path().size() > 1) {
    throw std::invalid_argument(flag + " takes http://HOST:PORT or https://HOST:PORT, not " + in_quotes(text) + ".");
  }
  return {std::string(url->encoded_origin()), url->host_address()};
}

bool is_stop_signal_pending() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1;
}

}  // namespace

cluster::Options parse_membership(const ServeOptions& options, const std::string& bind, const std::string& url) {
  std::vector<std::string> etcd;
  for_each_piece(options.etcd, ',',
                 [&](std::string_view one) { etcd.push_back(parse_origin(trim(one), "--etcd").text); });
  if (etcd.empty()) throw std::invalid_argument("--etcd takes the URLs of etcd's members.");
  const auto& name = options.node;
  const auto is_legal = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("@._-").find(c) != std::string_view::npos;
  };
  if (name.empty() || name.size() > kLongestName || name.starts_with('_') || !std::ranges::all_of(name, is_legal)) {
    throw std::invalid_argument("--node takes a name of letters, digits and @._- that does not start with _.");
  }
  auto own = parse_origin(options.advertise.empty() ? url : options.advertise, "--advertise");
  if (own.host == "0.0.0.0" || own.host == "::") {
    throw std::invalid_argument(
        "A node that listens on every address needs --advertise, with the URL at which others reach it.");
  }
  return {std::move(etcd),       name, std::move(own.text), std::move(own.host), bind, options.restore_etcd,
          is_stop_signal_pending};
}

}  // namespace sectional
