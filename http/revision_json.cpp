#include "http/revision_json.hpp"

#include <array>

namespace sectional {

ReadOptions ReadOptions::parse(const Options& options) {
  const auto on = [&](std::string_view name) { return options.text({name}) == "true"; };
  const bool meta = on("meta");
  return {{meta || on("conflicts"), on("local_seq"), meta || on("deleted_conflicts")},
          on("revs"),
          meta || on("revs_info"),
          on("latest")};
}

RevisionsRequest ReadOptions::request_for(std::string id) const {
  return {std::move(id), RevisionsRequest::Which::winner, {}, latest, revs, revs_info};
}

void put_revision_json(JsonWriter& json, const FoundRevision& found, const ReadOptions& options) {
  begin_document_json(json, found.document, options.extras);
  if (options.revs) {
    json.key("_revisions").begin_object().member("start", found.path.generation).key("ids").begin_array();
    for (const auto& hash : found.path.hashes) json.value(hash);
    json.end_array().end_object();
  }
  if (options.revs_info) {
    constexpr std::array kWords{"available", "deleted", "missing"};
    json.key("_revs_info").begin_array();
    for (std::size_t i = 0; i < found.availability.size(); ++i) {
      json.begin_object().member("rev", found.path.at(i).text());
      json.member("status", kWords.at(static_cast<std::size_t>(found.availability[i]))).end_object();
    }
    json.end_array();
  }
  json.end_object();
}

}  // namespace sectional
