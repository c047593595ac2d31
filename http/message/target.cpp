#include "http/message/target.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

void join_reserved_id(std::vector<std::string>& segments) {
  const std::size_t at = segments.size() > 3 && segments[1] == "_partition" ? 3 : 1;
  if (at + 1 >= segments.size() || (segments[at] != "_design" && segments[at] != "_local")) return;
  if (segments[0] == "_node") return;
  segments[at] += '/' + segments[at + 1];
  segments.erase(segments.begin() + static_cast<std::ptrdiff_t>(at) + 1);
}

}  // namespace

std::string percent_decode(std::string_view text, bool plus_is_space) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  if (!encoded) throw Error::bad_request("invalid_url_encoding");
  boost::urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  return encoded->decode(options);
}

std::string percent_encode(std::string_view text) {
  constexpr auto kPlain = boost::urls::unreserved_chars + ':';
  return boost::urls::encode(text, kPlain);
}

// Boost.URL's own parser would refuse the quotes and brackets that people and clients leave raw in JSON parameters.
Target Target::parse(std::string_view text, bool plus_is_space_in_path) {
  if (text.starts_with("http://") || text.starts_with("https://")) {
    text.remove_prefix(std::min(text.find('/', text.find("//") + 2), text.size()));
  }
  const auto question = std::min(text.find('?'), text.size());
  Target target;
  target.segments.reserve(6);
  for_each_piece(text.substr(0, question), '/', [&](std::string_view segment) {
    target.segments.push_back(percent_decode(segment, plus_is_space_in_path));
  });
  join_reserved_id(target.segments);
  const auto add_parameter = [&](std::string_view pair) {
    const auto equals = std::min(pair.find('='), pair.size());
    target.parameters.emplace_back(percent_decode(pair.substr(0, equals), true),
                                   percent_decode(pair.substr(std::min(equals + 1, pair.size())), true));
  };
  // As in CouchDB, a semicolon separates parameters too.
  for_each_piece(text.substr(std::min(question + 1, text.size())), '&',
                 [&](std::string_view pairs) { for_each_piece(pairs, ';', add_parameter); });
  return target;
}

Target Target::of_form(std::string_view body) {
  return parse("?" + std::string(body), true);
}

}  // namespace sectional
