#include "query/mango/plan/index_list.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

namespace sectional::mango {
namespace {

void write_filter(JsonWriter& json, JsonView definition) {
  const auto filter = definition["partial_filter_selector"];
  if (!filter.members().empty()) json.member("partial_filter_selector", filter);
}

void write_json_definition(JsonWriter& json, JsonView map) {
  json.key("fields").begin_array();
  for (const auto& field : map["fields"].members()) json.begin_object().raw(field.text()).end_object();
  json.end_array();
  if (!map["selector"].members().empty()) json.member("selector", map["selector"]);
  write_filter(json, map);
}

void write_text_definition(JsonWriter& json, JsonView definition) {
  for (const std::string_view name : {"default_analyzer", "default_field", "selector"}) {
    if (const auto value = definition[name]) json.member(name, value);
  }
  json.key("fields").begin_array();
  for (const auto field : definition["fields"].elements()) {
    json.begin_object().member(field["name"].as_string(), field["type"]).end_object();
  }
  json.end_array().member("index_array_lengths", !definition["index_array_lengths"].is_false());
  write_filter(json, definition);
}

void write_members(JsonWriter& json, const NamedIndex* index) {
  if (index == nullptr) {
    json.raw(R"("ddoc":null,"name":"_all_docs","type":"special","def":{"fields":[{"_id":"asc"}]})");
    return;
  }
  const bool is_text = index->kind == IndexKind::text;
  json.member("ddoc", index->design_id)
      .member("name", index->name)
      .member("type", is_text ? "text" : "json")
      .member("partitioned", index->definition->partitioned());
  if (index->is_unique()) json.member("unique", true);
  json.key("def").begin_object();
  if (is_text) {
    write_text_definition(json, JsonView(index->source)["index"]);
  } else {
    write_json_definition(json, JsonView(index->source)["map"]);
  }
  json.end_object();
}

}  // namespace

std::vector<const NamedIndex*> mango_indexes(const DesignSet& designs) {
  std::vector<const NamedIndex*> indexes;
  for (const auto& [id, design] : designs.documents()) {
    for (const auto& index : design->indexes) {
      if (index.kind == IndexKind::mango || index.kind == IndexKind::text) indexes.push_back(&index);
    }
  }
  return indexes;
}

void write_index(JsonWriter& json, const NamedIndex* index) {
  write_members(json.begin_object(), index);
  json.end_object();
}

std::string list_indexes(const DesignSet& designs, std::uint64_t skip, std::uint64_t limit,
                         const std::map<IndexId, std::uint64_t>& unbuilt) {
  auto listed = mango_indexes(designs);
  std::ranges::sort(listed, {}, [](const NamedIndex* index) { return std::tie(index->design_id, index->name); });
  listed.insert(listed.begin(), nullptr);

  return json_object([&](JsonWriter& json) {
    json.member("total_rows", listed.size()).key("indexes").begin_array();
    for (auto at = skip; at < listed.size() && at - skip < limit; ++at) {
      write_members(json.begin_object(), listed[at]);
      const auto build = listed[at] != nullptr ? unbuilt.find(listed[at]->definition->id()) : unbuilt.end();
      if (build != unbuilt.end()) json.member("build_progress", build->second);
      json.end_object();
    }
    json.end_array();
  });
}

}  // namespace sectional::mango
