#include "http/transport/request_parser.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

Error not_http(const std::string& why) {
  return Error::bad_request("The request is not valid HTTP: " + why + ".");
}

/// Whether the text has only the characters that RFC 3986 allows in `host[:port]`.
bool is_host(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char next) {
    return std::isalnum(next) != 0 ||
           std::string_view(".:-_[]~%!$&'()*+,;=").find(static_cast<char>(next)) != std::string_view::npos;
  });
}

/// Enforces the rules of RFC 9112 that Beast leaves to its user. A proxy and this server might disagree on where a
/// request that breaks them ends, which would let a body be smuggled in as a second request.
void check_framing(const RequestHead& head, int version) {
  int hosts = 0;
  int codings = 0;
  for (const auto& [name, value] : head.headers) {
    if (name == "host") {
      if (++hosts > 1 || !is_host(value)) throw not_http("Host must name one host");
    } else if (name == "transfer-encoding") {
      if (version < 11) throw not_http("HTTP/1.0 has no Transfer-Encoding");
      if (++codings > 1 || lower_case(value) != "chunked") throw not_http("Transfer-Encoding can only be chunked");
    }
  }
  if (hosts == 0 && version >= 11) throw not_http("it has no Host");
}

/// A target that is a whole URL overrides `Host`.
void take_host_from_target(RequestHead& head) {
  const std::string_view target = head.target;
  if (!target.starts_with("http://") && !target.starts_with("https://")) return;
  const auto rest = target.substr(target.find("//") + 2);
  const auto host = rest.substr(0, rest.find_first_of("/?"));
  if (host.empty() || !is_host(host)) throw not_http("its URL must name a host");
  std::erase_if(head.headers, [](const auto& header) { return header.first == "host"; });
  head.headers.emplace_back("host", host);
}

class Parser final : public http::basic_parser<true> {
 public:
  explicit Parser(RequestHead& head) : head_(head) {
    head_.headers.clear();
    header_limit(RequestParser::kMostHeadBytes);
    // The body's size is limited later, by each route.
    body_limit(boost::none);
  }

  int version = 11;
  std::string_view body;

 private:
  void on_request_impl(http::verb /*verb*/, Text method, Text target, int number, error_code& /*error*/) override {
    // nano sends methods in lower case, and `fetch` corrects all of them but this one.
    head_.method = method == "patch" ? Text("PATCH") : method;
    head_.target = target;
    version = number;
  }
  void on_field_impl(http::field /*field*/, Text name, Text value, error_code& /*error*/) override {
    // Trailers are dropped.
    if (!is_header_done()) head_.headers.emplace_back(lower_case(name), value);
  }
  void on_header_impl(error_code& /*error*/) override {}
  std::size_t on_body_impl(Text part, error_code& /*error*/) override {
    body = part;
    return part.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*remain*/, Text part, error_code& error) override {
    return on_body_impl(part, error);
  }
  void on_response_impl(int /*code*/, Text /*reason*/, int /*version*/, error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}

  RequestHead& head_;
};

}  // namespace

struct RequestParser::State {
  RequestHead head;
  std::optional<Parser> parser;
};

RequestParser::RequestParser() : state_(std::make_unique<State>()) {
  reset();
}

RequestParser::~RequestParser() = default;

void RequestParser::reset() {
  state_->parser.emplace(state_->head);
}

std::size_t RequestParser::feed(std::string_view input) {
  if (input.empty()) return 0;
  auto& parser = *state_->parser;
  const bool had_head = parser.is_header_done();
  error_code error;
  const auto used = parser.put(boost::asio::const_buffer(input.data(), input.size()), error);
  const bool stuck = error == http::error::need_more && used == 0 && input.size() >= kMostHeadBytes;
  if (error == http::error::header_limit || (stuck && !had_head)) {
    throw Error(ErrorKind::head_too_large, "too_large", "The request's line and headers are larger than 64 KiB.")
        .because(ErrorCause::request_size_limit);
  }
  if (stuck || (error && error != http::error::need_more)) throw not_http(error.message());
  if (!had_head && parser.is_header_done()) {
    check_framing(state_->head, parser.version);
    take_host_from_target(state_->head);
    state_->head.content_length = parser.chunked() ? std::nullopt : std::optional(parser.content_length().value_or(0));
  }
  return used;
}

bool RequestParser::has_head() const {
  return state_->parser->is_header_done();
}

bool RequestParser::is_done() const {
  return state_->parser->is_done();
}

const RequestHead& RequestParser::head() const {
  return state_->head;
}

bool RequestParser::keeps_alive() const {
  return state_->parser->keep_alive();
}

bool RequestParser::is_http_1_0() const {
  return state_->parser->version < 11;
}

std::string_view RequestParser::take_body() {
  return std::exchange(state_->parser->body, {});
}

std::string_view status_text(int status) {
  return http::obsolete_reason(static_cast<http::status>(status));
}

}  // namespace sectional
