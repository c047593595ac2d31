#include "query/design/design_document.hpp"

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "query/mango/index/json_index.hpp"
#include "query/mango/index/text_index.hpp"
#include "query/mango/index/unique_index.hpp"
#include "query/mango/selector/selector.hpp"
#include "query/reduce/reducers.hpp"
#include "query/search/index/search_index.hpp"

namespace sectional {
namespace {

constexpr std::string_view kJavaScript = "javascript";
constexpr std::string_view kMango = "query";

bool is_javascript(std::string_view language) {
  return language == kJavaScript || language == "javascript_quickjs";
}

/// Returns `value` if it is missing or has that type, and otherwise throws `invalid_design_doc`.
JsonView expect(JsonView value, JsonType type, const std::string& path) {
  if (!value || value.type() == type) return value;
  const char* name = type == JsonType::object ? "object" : type == JsonType::string ? "string" : "boolean";
  throw Error::invalid_design("`" + excerpt(path) + "` field must have " + name + " type");
}

ViewOptions parse_options(JsonView json, const DesignContext& context) {
  const auto flag = [&](const std::string& name) { return expect(json[name], JsonType::boolean, "options." + name); };
  const auto partitioned = flag("partitioned");
  if (partitioned.is_true() && !context.partitioned) {
    throw Error::invalid_design("partitioned option cannot be true in a non-partitioned database.");
  }
  return {partitioned ? partitioned.is_true() : context.partitioned_by_default,
          json["collation"].equals("raw") ? Collation::raw : Collation::unicode, flag("include_design").is_true(),
          flag("local_seq").is_true()};
}

void check_function_members(JsonView body) {
  for (const std::string group : {"filters", "lists", "shows", "updates"}) {
    for (const auto& member : expect(body[group], JsonType::object, group).members()) {
      if (!member.value.is_object()) expect(member.value, JsonType::string, group + "." + member.name.as_string());
    }
  }
}

std::shared_ptr<const mango::Selector> parse_validating_selector(JsonView source) {
  expect(source, JsonType::object, "validate_doc_update");
  try {
    return std::make_shared<const mango::Selector>(mango::Selector::parse(source));
  } catch (const Error& error) {
    throw Error::invalid_design("`validate_doc_update` is not a valid selector: " + error.reason());
  }
}

class Parser {
 public:
  Parser(DesignDocument& design, const DesignContext& context) : design_(design), context_(context) {}

  void parse_views(JsonView views) {
    if (const auto lib = expect(views["lib"], JsonType::object, "views.lib")) {
      modules_ = R"({"views":{"lib":)" + std::string(lib.text()) + "}}";
    }
    for (const auto& member : views.members()) {
      const auto name = member.name.as_string();
      if (name == "lib") continue;
      const auto view = expect(member.value, JsonType::object, "views." + name);
      if (!view["map"]) throw Error::invalid_design("View `" + excerpt(name) + "` must contain map function");
      if (design_.language == kMango) {
        add(name, IndexKind::mango, mango::parse_json_index(view, design_.options.partitioned), view);
      } else if (is_javascript(design_.language)) {
        // CouchDB reads the collation from the view's own options.
        auto options = design_.options;
        if (view["options"]["collation"].equals("raw")) options.collation = Collation::raw;
        add(name, IndexKind::view, parse_view(name, view, options), view);
        design_.indexes.back().collation = options.collation;
      }
    }
  }

  /// Call it after `parse_views`, which finds the modules.
  void parse_indexes(JsonView indexes) {
    for (const auto& member : indexes.members()) {
      const auto name = member.name.as_string();
      const auto index = expect(member.value, JsonType::object, "indexes." + name);
      if (!index["index"]) throw Error::invalid_design("Index `" + excerpt(name) + "` must contain index function");
      // As in CouchDB, a function under Mango's language is stored and ignored.
      if (design_.language == kMango && !index["index"].is_string()) {
        add(name, IndexKind::text, mango::parse_text_index(index, design_.options.partitioned), index);
      } else if (is_javascript(design_.language)) {
        add(name, IndexKind::search, parse_search(name, index), index);
      }
    }
  }

  /// Call it after `parse_views` too.
  void parse_nouveau(JsonView indexes) {
    if (!is_javascript(design_.language)) return;
    for (const auto& member : indexes.members()) {
      const auto name = member.name.as_string();
      const auto source = member.value["index"];
      if (!source.is_string()) continue;
      design_.scripts.push_back(script("_nouveau/" + name, source.as_string()));
      auto index = search::parse_nouveau_index(design_.scripts.back(), member.value, design_.options.partitioned,
                                               context_.sandbox);
      add(name, IndexKind::nouveau, with_autoupdate(std::move(index), "indexes"), member.value);
    }
  }

 private:
  /// `autoupdate` is a boolean for the whole design document, or an object with one for `views` and for `indexes`.
  std::shared_ptr<const IndexDefinition> with_autoupdate(std::shared_ptr<IndexDefinition> index,
                                                         std::string_view group) const {
    index->set_on_demand(autoupdate_.is_false() || autoupdate_[group].is_false());
    return index;
  }

  void add(std::string name, IndexKind kind, std::shared_ptr<const IndexDefinition> definition, JsonView source) {
    design_.indexes.push_back({design_.id, std::move(name), kind, std::move(definition), std::string(source.text())});
  }

  /// Only a function that can ask for modules gets them, so that editing a module rebuilds no other index.
  Script script(const std::string& path, std::string source) const {
    const bool uses_modules = source.find("require") != std::string::npos;
    return {context_.uuid, excerpt(context_.database + "/" + design_.id + "/" + path, 300), std::move(source),
            uses_modules ? modules_ : ""};
  }

  std::shared_ptr<const IndexDefinition> parse_view(const std::string& name, JsonView view, ViewOptions options) {
    const auto map_source = expect(view["map"], JsonType::string, "views." + name + ".map");
    const auto reduce_source = expect(view["reduce"], JsonType::string, "views." + name + ".reduce");
    auto map = script("_view/" + name, map_source.as_string());
    auto reduce = script("_view/" + name + " (reduce)", reduce_source ? reduce_source.as_string() : "");
    reduce.modules.clear();
    design_.scripts.push_back(map);
    if (reduce_source && !is_builtin_reducer(reduce.source)) design_.scripts.push_back(reduce);
    return with_autoupdate(
        std::make_shared<ViewIndex>(std::move(map), reduce, options, context_.sandbox, context_.settings), "views");
  }

  std::shared_ptr<const IndexDefinition> parse_search(const std::string& name, JsonView index) {
    const auto source = expect(index["index"], JsonType::string, "indexes." + name + ".index");
    design_.scripts.push_back(script("_search/" + name, source.as_string()));
    return with_autoupdate(
        search::parse_search_index(design_.scripts.back(), index, design_.options.partitioned, context_.sandbox),
        "indexes");
  }

  DesignDocument& design_;
  const DesignContext& context_;
  const JsonView autoupdate_ = JsonView(design_.body)["autoupdate"];
  std::string modules_;
};

}  // namespace

bool NamedIndex::is_unique() const {
  return kind == IndexKind::mango && definition->partitioned() && mango::is_marked_unique(JsonView(source));
}

DesignDocument DesignDocument::parse(std::string id, std::string body, const DesignContext& context) {
  DesignDocument design{std::move(id), std::move(body)};
  const JsonView json(design.body);
  const auto language = expect(json["language"], JsonType::string, "language");
  design.language = language ? language.as_string() : kJavaScript;
  design.options = parse_options(expect(json["options"], JsonType::object, "options"), context);
  check_function_members(json);
  Parser parser(design, context);
  parser.parse_views(expect(json["views"], JsonType::object, "views"));
  parser.parse_indexes(expect(json["indexes"], JsonType::object, "indexes"));
  parser.parse_nouveau(json["nouveau"]);
  if (const auto source = json["validate_doc_update"]; source && design.language == kMango) {
    design.validating_selector = parse_validating_selector(source);
  } else if (expect(source, JsonType::string, "validate_doc_update")) {
    if (!is_javascript(design.language))
      throw Error::invalid_design("`validate_doc_update` must be in JavaScript, or a selector.");
    design.validator = design.function("validate_doc_update", source.as_string(), context);
    design.scripts.push_back(*design.validator);
  }
  return design;
}

Script DesignDocument::function(const std::string& path, std::string source, const DesignContext& context) const {
  Script script{context.uuid, excerpt(context.database + "/" + id + "/" + path, 300), std::move(source)};
  // Modules are sent to the sandbox with every call, so they are omitted for a function that cannot refer to them.
  if (script.source.find("require") != std::string::npos || script.source.find("this") != std::string::npos) {
    script.modules = R"({"_id":)" + json_string(id) + (body.size() > 2 ? "," : "") + body.substr(1);
  }
  return script;
}

void DesignDocument::check_scripts(Sandbox& sandbox, Budget& budget) const {
  for (const auto& script : scripts) {
    budget.check();
    if (const auto error = sandbox.compile_error(script)) {
      throw Error::invalid("compilation_error", "Compilation of " + script.label + " failed: " + *error);
    }
  }
}

const NamedIndex& DesignDocument::view(std::string_view name) const {
  const auto found =
      std::ranges::find_if(indexes, [&](const NamedIndex& index) { return is_view(index.kind) && index.name == name; });
  if (found != indexes.end()) return *found;
  if (!JsonView(body)["views"][name]["map"]) throw Error::not_found("missing_named_view");
  throw Error::internal("unknown_query_language", excerpt(language));
}

const NamedIndex& DesignDocument::search_index(std::string_view name, bool is_nouveau) const {
  const auto found = std::ranges::find_if(indexes, [&](const NamedIndex& index) {
    return !is_view(index.kind) && (index.kind == IndexKind::nouveau) == is_nouveau && index.name == name;
  });
  if (found == indexes.end()) throw Error::not_found(excerpt(name) + " not found.");
  return *found;
}

}  // namespace sectional
