#include <boost/property_tree/xml_parser.hpp>
#include <fmt/core.h>

#include <mutex>
#include <sstream>

#include "base/async/stop.hpp"
#include "base/crypto/crypto.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "config/secrets.hpp"
#include "net/http_client.hpp"
#include "server/backup/destination/destination.hpp"

namespace sectional::backups {
namespace {

namespace xml = boost::property_tree;

constexpr std::chrono::seconds kS3SilenceLimit{30};
constexpr int kS3Retries = 3;
constexpr std::chrono::milliseconds kFirstS3Pause{100};
constexpr std::size_t kLargestObject = std::size_t{2} << 30;

xml::ptree parse_xml(const std::string& text) {
  xml::ptree tree;
  std::istringstream in(text);
  try {
    xml::read_xml(in, tree);
  } catch (const xml::ptree_error&) {
    return {};
  }
  return tree;
}

class Bucket final : public Destination {
 public:
  Bucket(const DestinationOptions& options, std::stop_token stop)
      : location_(options.location), stop_(std::move(stop)) {
    std::string bucket;
    for_each_piece(std::string_view(location_).substr(location_.find('/')), '/', [&](std::string_view piece) {
      if (bucket.empty()) return void(bucket = piece);
      prefix_.append(piece) += '/';
      encoded_prefix_ += url_encode(piece) + '/';
    });
    if (bucket.empty()) throw Error::bad_request("An S3 destination needs a bucket: s3://bucket/prefix.");
    const auto& endpoint = options.s3_endpoint;
    connection_.origin = endpoint.empty() ? fmt::format("https://s3.{}.amazonaws.com", options.s3_region)
                                          : endpoint.substr(0, endpoint.find_last_not_of('/') + 1);
    bucket_path_ = '/' + url_encode(bucket);
    connection_.idle_timeout = kS3SilenceLimit;
    connection_.aws_scope = "aws:amz:" + options.s3_region + ":s3";
    connection_.aws_access_key = options.s3_access_key;
    connection_.aws_secret_key = options.s3_secret_key;
    if (options.s3_access_key.empty() && options.s3_secret_key.empty()) {
      connection_.aws_access_key = secret_from_environment("AWS_ACCESS_KEY_ID").value_or("");
      connection_.aws_secret_key = secret_from_environment("AWS_SECRET_ACCESS_KEY").value_or("");
      session_token_ = secret_from_environment("AWS_SESSION_TOKEN");
    }
    if (connection_.aws_access_key.empty() || connection_.aws_secret_key.empty())
      throw Error::bad_request("S3 needs keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
  }

  void write(const std::string& name, std::string_view bytes) override {
    require_ok(send({"PUT", path_of(name), bytes}));
  }

  void write_first(const std::string& name, std::string_view bytes) override {
    const auto reply = send({"PUT", path_of(name), bytes, {{"if-none-match", "*"}}});
    // Another writer has come first, or is just writing.
    if (reply.status != 412 && reply.status != 409) require_ok(reply);
  }

  std::optional<std::string> read(const std::string& name, std::uint64_t offset, std::uint64_t length) override {
    HttpRequest request{"GET", path_of(name)};
    const bool is_part = offset > 0 || length != kToEnd;
    if (is_part)
      request.headers.emplace_back(
          "range", fmt::format("bytes={}-{}", offset, length == kToEnd ? "" : std::to_string(offset + length - 1)));
    auto reply = send(std::move(request));
    if (reply.status == 416) return "";
    if (reply.status == 404 && parse_xml(reply.body).get("Error.Code", "") == "NoSuchKey") return std::nullopt;
    require_ok(reply);
    if (is_part && reply.status == 200)
      return reply.body.substr(std::min<std::uint64_t>(offset, reply.body.size()), length);
    return std::move(reply.body);
  }

  std::vector<File> list(const std::string& folder) override {
    std::vector<File> files;
    for (std::string token;;) {
      const auto reply = send({"GET", fmt::format("{}?{}list-type=2&prefix={}", bucket_path_,
                                                  token.empty() ? "" : "continuation-token=" + url_encode(token) + '&',
                                                  url_encode(prefix_ + folder + '/'))});
      require_ok(reply);
      const auto answer = parse_xml(reply.body);
      const auto page = answer.get_child_optional("ListBucketResult");
      if (!page) throw Error::unavailable(connection_.origin + " does not answer as S3 does.");
      for (const auto& [tag, item] : *page) {
        if (const auto key = item.get("Key", ""); tag == "Contents" && key.starts_with(prefix_))
          files.push_back({key.substr(prefix_.size()), item.get<std::uint64_t>("Size", 0)});
      }
      if (token = page->get("NextContinuationToken", ""); token.empty()) return files;
    }
  }

  void remove(const std::string& name) override {
    if (const auto reply = send({"DELETE", path_of(name)}); reply.status != 404) require_ok(reply);
  }

 private:
  std::string path_of(const std::string& name) const { return bucket_path_ + '/' + encoded_prefix_ + name; }

  void require_ok(const HttpReply& reply) const {
    if (reply.ok() && !reply.too_large) return;
    const auto refusal = parse_xml(reply.body);
    throw Error::unavailable(fmt::format("{} answered {} {}: {}", location_, reply.status,
                                         excerpt(refusal.get("Error.Code", "")),
                                         excerpt(refusal.get("Error.Message", "no reason"), 300)));
  }

  /// Repeats a request a few times if S3 is busy, or the connection breaks.
  HttpReply send(HttpRequest request) {
    request.headers.emplace_back("x-amz-content-sha256", to_hex(sha256({request.body})));
    if (request.method != "GET") request.headers.emplace_back("content-type", "application/octet-stream");
    if (session_token_) request.headers.emplace_back("x-amz-security-token", *session_token_);
    request.max_reply_bytes = kLargestObject;
    auto client = take_client();
    try {
      for (int retry = 0;; pause(stop_, kFirstS3Pause * (1 << retry++))) {
        try {
          auto reply = client->send(request);
          if (reply.status >= 500 && retry < kS3Retries) continue;
          const std::lock_guard lock(mutex_);
          idle_.push_back(std::move(client));
          return reply;
        } catch (const Error& error) {
          if (retry == kS3Retries)
            throw Error::unavailable("No answer from " + connection_.origin + ": " + error.reason());
        }
      }
    } catch (const Stopped&) {
      throw Error::stopping();
    }
  }

  std::unique_ptr<HttpClient> take_client() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::make_unique<HttpClient>(connection_, stop_);
    auto client = std::move(idle_.back());
    idle_.pop_back();
    return client;
  }

  const std::string location_;
  const std::stop_token stop_;
  HttpClient::Options connection_;
  std::optional<std::string> session_token_;
  std::string bucket_path_;
  /// Both are empty or end in a slash.
  std::string prefix_;
  std::string encoded_prefix_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<HttpClient>> idle_;
};

}  // namespace

std::unique_ptr<Destination> open_s3(const DestinationOptions& options, std::stop_token stop) {
  return std::make_unique<Bucket>(options, std::move(stop));
}

}  // namespace sectional::backups
