// The least that an HTTP server costs: Beast parses each request, and every answer is the same prepared text.
//
//   bench_floor FILE    answers with the file's bytes on a free loopback port, which it prints

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include <fstream>
#include <iostream>
#include <optional>
#include <sstream>

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;

struct Connection {
  Socket socket;
  boost::beast::flat_buffer input;
  std::optional<http::request_parser<http::string_body>> parser;
};

// NOLINTBEGIN(misc-no-recursion): a completion starts the next operation.
void serve(std::unique_ptr<Connection> owned, const std::string& answer) {
  auto& connection = *owned;
  connection.parser.emplace().body_limit(boost::none);
  http::async_read(connection.socket, connection.input, *connection.parser,
                   [owned = std::move(owned), &answer](error_code error, std::size_t /*size*/) mutable {
                     if (!error) asio::write(owned->socket, asio::buffer(answer), error);
                     if (!error) serve(std::move(owned), answer);
                   });
}

void accept(asio::io_context& context, tcp::acceptor& acceptor, const std::string& answer) {
  acceptor.async_accept(context, [&](error_code error, Socket socket) {
    if (error) return;
    socket.set_option(tcp::no_delay(true));
    auto connection = std::make_unique<Connection>(std::move(socket));
    connection->input.reserve(64 * 1024);
    serve(std::move(connection), answer);
    accept(context, acceptor, answer);
  });
}
// NOLINTEND(misc-no-recursion)

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: bench_floor FILE");
  std::ostringstream body;
  body << std::ifstream(argv[1], std::ios::binary).rdbuf();
  const auto answer =
      "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.view().size()) + "\r\n\r\n" + body.str();

  asio::io_context context(1);
  tcp::acceptor acceptor(context, {asio::ip::address_v4::loopback(), 0});
  std::cerr << "listening on http://" << acceptor.local_endpoint() << '\n';
  accept(context, acceptor, answer);
  context.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
