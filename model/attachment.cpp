#include "model/attachment.hpp"

#include "base/error.hpp"
#include "base/json/json_writer.hpp"

namespace sectional {

void Attachment::begin_json(JsonWriter& json) const {
  json.key(name).begin_object().member("content_type", content_type).member("revpos", revpos).member("digest", digest);
}

JsonView attachments_member(std::string_view body) {
  return has_attachments(body) ? JsonView(body).members().begin()->value : JsonView();
}

std::vector<Attachment> stored_attachments(std::string_view body) {
  std::vector<Attachment> all;
  for (const auto& [name, stub] : attachments_member(body).members()) {
    const auto type = stub["content_type"];
    const auto digest = stub["digest"];
    const auto revpos = stub["revpos"].as_integer();
    const auto length = stub["length"].as_integer();
    if (!name.is_string() || !type.is_string() || !digest.is_string() || !revpos || !length) {
      throw Error::corrupt("A stored attachment's stub is malformed.");
    }
    all.push_back({name.as_string(), type.as_string(), static_cast<std::uint64_t>(*revpos), digest.as_string(),
                   static_cast<std::uint64_t>(*length)});
  }
  return all;
}

std::string with_attachments_member(std::string_view body, std::string_view attachments) {
  auto others = body.substr(1, body.size() - 2);
  if (has_attachments(body)) {
    others.remove_prefix(std::min(others.size(), JsonView(body).members().begin()->text().size() + 1));
  }
  return json_object([&](JsonWriter& json) {
    if (attachments.size() > 2) json.key("_attachments").raw(attachments);
    if (!others.empty()) json.raw(others);
  });
}

std::string with_attachment_stubs(std::string_view body, const std::vector<Attachment>& attachments) {
  const auto stubs = json_object([&](JsonWriter& json) {
    for (const auto& attachment : attachments) {
      attachment.begin_json(json);
      json.member("length", attachment.length).member("stub", true).end_object();
    }
  });
  return with_attachments_member(body, stubs);
}

}  // namespace sectional
