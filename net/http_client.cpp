#include "net/http_client.hpp"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <optional>

#include "base/async/stop.hpp"
#include "base/budget.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "net/local_socket.hpp"
#include "net/spool.hpp"

namespace sectional {
namespace {

constexpr long kBufferBytes = 256 * 1024;
constexpr std::size_t kMostHeaders = 200;

/// One request in flight, as libcurl's callbacks see it.
struct Transfer {
  CURL* easy;
  const HttpRequest& request;
  HttpReply reply;
  std::uint64_t sent = 0;
  /// What a callback threw. An exception cannot unwind through libcurl, so `send` rethrows it.
  std::exception_ptr failure;
  bool download_begun = false;

  int status() const {
    long code = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  std::size_t take_header(std::span<char> bytes) {
    const std::string_view line(bytes.data(), bytes.size());
    if (const auto colon = line.find(':'); colon != std::string_view::npos && reply.headers.size() < kMostHeaders) {
      reply.headers.emplace_back(lower_case(line.substr(0, colon)), trim(line.substr(colon + 1)));
    }
    return bytes.size();
  }

  void begin_download() {
    if (request.begin_download && !std::exchange(download_begun, true)) request.begin_download(reply);
  }

  std::size_t take_body(std::span<char> bytes) {
    if (request.download && status() == 200) {
      begin_download();
      request.download({bytes.data(), bytes.size()});
      return bytes.size();
    }
    reply.too_large = reply.body.size() + bytes.size() > request.max_reply_bytes;
    if (reply.too_large) return 0;
    reply.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  std::size_t give_body(std::span<char> into) {
    const auto size = request.upload != nullptr ? request.upload->read(sent, into)
                                                : request.body.copy(into.data(), into.size(), sent);
    sent += size;
    return size;
  }

  template <auto method>
  static std::size_t callback(char* data, std::size_t size, std::size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      return (transfer.*method)({data, size * count});
    } catch (...) {
      transfer.failure = std::current_exception();
      return CURL_READFUNC_ABORT;
    }
  }

  /// Rewinds the upload. libcurl sends the request again when a reused connection turns out to be closed.
  static int seek(void* self, curl_off_t offset, int /*from_start*/) {
    static_cast<Transfer*>(self)->sent = static_cast<std::uint64_t>(offset);
    return CURL_SEEKFUNC_OK;
  }
};

}  // namespace

class HttpClient::State {
 public:
  State(Options options, std::stop_token stop) : options_(std::move(options)), stop_(std::move(stop)) {
    static const auto initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_.reset(curl_multi_init());
    easy_.reset(curl_easy_init());
    if (options_.serve_locally) local_.emplace();
    if (initialised != CURLE_OK || !multi_ || !easy_) throw Error::unavailable("libcurl cannot start");
  }

  HttpReply send(const HttpRequest& request) {
    Transfer transfer{easy_.get(), request};
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr, curl_slist_free_all);
    for (const auto& [name, value] : request.headers) {
      const auto line = value.empty() ? name + ";" : name + ": " + value;
      headers.reset(curl_slist_append(headers.release(), line.c_str()));
    }
    curl_easy_reset(easy_.get());
    describe_connection();
    describe_request(transfer);
    set(CURLOPT_HTTPHEADER, headers.get());

    curl_multi_add_handle(multi_.get(), easy_.get());
    const auto result = run();
    transfer.reply.status = transfer.status();
    curl_multi_remove_handle(multi_.get(), easy_.get());

    if (stop_.stop_requested()) throw Stopped{};
    if (transfer.failure) std::rethrow_exception(transfer.failure);
    // libcurl calls no write callback for an empty body, so the download may not have begun yet.
    if (result == CURLE_OK && transfer.reply.status == 200) transfer.begin_download();
    // A peer that refuses a large body may close the connection while it is still being sent.
    if (result == CURLE_OK || transfer.reply.too_large || transfer.reply.status / 100 == 4) {
      return std::move(transfer.reply);
    }
    const std::string reason = message_[0] != '\0' ? message_.data() : curl_easy_strerror(result);
    const bool lasting = result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
    throw lasting ? Error::internal("certificate_error", reason) : Error::unavailable(reason);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    if (const auto code = curl_easy_setopt(easy_.get(), option, value); code != CURLE_OK) {
      throw Error::internal("unknown_error", curl_easy_strerror(code));
    }
  }

  void describe_connection() {
    message_[0] = '\0';
    set(CURLOPT_ERRORBUFFER, message_.data());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PROXY, options_.proxy.c_str());
    set(CURLOPT_NOPROXY, "");
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    // Otherwise a stop waits for a name lookup to end.
    set(CURLOPT_QUICK_EXIT, 1L);
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_USERAGENT, "Sectional-Replicator/" SECTIONAL_VERSION);
    set(CURLOPT_BUFFERSIZE, kBufferBytes);
    set(CURLOPT_SSL_VERIFYPEER, options_.verify_certificates ? 1L : 0L);
    set(CURLOPT_SSL_VERIFYHOST, options_.verify_certificates ? 2L : 0L);
    if (!options_.ca_file.empty()) set(CURLOPT_CAINFO, options_.ca_file.c_str());
    if (!options_.certificate_file.empty()) set(CURLOPT_SSLCERT, options_.certificate_file.c_str());
    if (!options_.key_file.empty()) set(CURLOPT_SSLKEY, options_.key_file.c_str());
    if (!options_.aws_scope.empty()) {
      set(CURLOPT_AWS_SIGV4, options_.aws_scope.c_str());
      set(CURLOPT_USERNAME, options_.aws_access_key.c_str());
      set(CURLOPT_PASSWORD, options_.aws_secret_key.c_str());
    }
    if (local_) set(CURLOPT_ABSTRACT_UNIX_SOCKET, local_->name().c_str());
    if (!options_.parent_socket.empty()) set(CURLOPT_ABSTRACT_UNIX_SOCKET, options_.parent_socket.c_str());
  }

  void describe_request(Transfer& transfer) {
    const auto& request = transfer.request;
    set(CURLOPT_URL, (options_.origin + request.target).c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_HEADERFUNCTION, &Transfer::callback<&Transfer::take_header>);
    set(CURLOPT_HEADERDATA, &transfer);
    set(CURLOPT_WRITEFUNCTION, &Transfer::callback<&Transfer::take_body>);
    set(CURLOPT_WRITEDATA, &transfer);
    if (request.method == "GET") return;
    set(CURLOPT_POST, 1L);
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    const auto size = request.upload != nullptr ? request.upload->size() : request.body.size();
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(size));
    set(CURLOPT_READFUNCTION, &Transfer::callback<&Transfer::give_body>);
    set(CURLOPT_READDATA, &transfer);
    set(CURLOPT_SEEKFUNCTION, &Transfer::seek);
    set(CURLOPT_SEEKDATA, &transfer);
    // `Expect: 100-continue` lets a peer refuse a large body before it is sent. CouchDB never answers it for a
    // multipart body, so the wait is short.
    set(CURLOPT_EXPECT_100_TIMEOUT_MS, 100L);
  }

  curl_off_t bytes_moved() const {
    curl_off_t up = 0;
    curl_off_t down = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_SIZE_UPLOAD_T, &up);
    curl_easy_getinfo(easy_.get(), CURLINFO_SIZE_DOWNLOAD_T, &down);
    return up + down;
  }

  CURLcode run() {
    const std::stop_callback wake(stop_, [this] { curl_multi_wakeup(multi_.get()); });
    curl_off_t moved = -1;
    Deadline give_up;
    while (!stop_.stop_requested()) {
      int count = 0;
      if (curl_multi_perform(multi_.get(), &count) != CURLM_OK) return CURLE_FAILED_INIT;
      if (const auto* done = curl_multi_info_read(multi_.get(), &count)) return done->data.result;
      if (local_) local_->accept_from(::getpid(), options_.serve_locally);
      const auto now = Clock::now();
      if (const auto total = bytes_moved(); std::exchange(moved, total) != total) give_up = now + options_.idle_timeout;
      if (now >= give_up) return CURLE_OPERATION_TIMEDOUT;
      const auto wait = std::min<Clock::duration>(give_up - now, std::chrono::minutes(1));
      const auto milliseconds = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wait).count());
      curl_multi_poll(multi_.get(), nullptr, 0, milliseconds, nullptr);
    }
    return CURLE_ABORTED_BY_CALLBACK;
  }

  const Options options_;
  std::optional<LocalSocket> local_;
  const std::stop_token stop_;
  std::array<char, CURL_ERROR_SIZE> message_{};
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{nullptr, curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{nullptr, curl_easy_cleanup};
};

HttpClient::HttpClient(Options options, std::stop_token stop)
    : state_(std::make_unique<State>(std::move(options), std::move(stop))) {}

HttpClient::~HttpClient() = default;

HttpReply HttpClient::send(const HttpRequest& request) {
  return state_->send(request);
}

std::string_view HttpReply::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &Headers::value_type::first);
  return found == headers.end() ? std::string_view() : found->second;
}

std::chrono::seconds HttpReply::retry_after() const {
  const std::string asked(header("retry-after"));
  if (const auto seconds = parse_integer<std::uint32_t>(asked)) return std::chrono::seconds(*seconds);
  const auto until = curl_getdate(asked.c_str(), nullptr);
  // The date is by the peer's clock, which may differ from ours.
  const auto sent = curl_getdate(std::string(header("date")).c_str(), nullptr);
  return std::chrono::seconds(std::max<std::time_t>(0, until - (sent < 0 ? std::time(nullptr) : sent)));
}

std::string url_encode(std::string_view text) {
  if (text.empty()) return {};
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!encoded) throw std::bad_alloc();
  return encoded.get();
}

}  // namespace sectional
