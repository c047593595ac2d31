#include "cli/migrate/obstacles.hpp"

#include <fmt/format.h>

#include "cli/common/console.hpp"
#include "config/settings.hpp"
#include "query/design/design_document.hpp"

namespace sectional {
namespace {

class Inspector {
 public:
  void inspect(Remote& source, const Move& move) {
    const bool partitioned = JsonView(source.json("GET", ""))["props"]["partitioned"].is_true();
    const auto designs =
        source.json("GET", R"(/_all_docs?include_docs=true&startkey=%22_design/%22&endkey=%22_design0%22)");
    for (const auto row : JsonView(designs)["rows"].elements()) {
      const auto id = row["id"].as_text();
      const auto place = move.source + "/" + id;
      if (move.partition) {
        report(place,
               "A partition holds no design documents. Create it once in " + move.target + ", for all partitions.");
      } else if (move.source != "_users" || id != "_design/_auth") {
        inspect_design(place, row["doc"], {move.source, "", partitioned, partitioned, sandbox_, settings_});
      }
    }
  }

  void inspect_replications(Remote& replicator) {
    const auto reply = replicator.send({.method = "GET", .target = "/_all_docs"});
    if (!reply.ok()) return;
    const auto list = replicator.json_of(reply);
    for (const auto row : JsonView(list)["rows"].elements()) {
      if (const auto id = row["id"].as_text(); !is_design_id(id))
        report("_replicator/" + id, "Replications are not copied, since both servers would run them. Create it anew.");
    }
  }

  std::uint64_t found() const { return found_; }

 private:
  void inspect_design(const std::string& place, JsonView body, const DesignContext& context) {
    for (const auto& [member, what] : {std::pair("shows", "_show"), std::pair("lists", "_list"),
                                       std::pair("rewrites", "_rewrite"), std::pair("st_indexes", "_geo")}) {
      if (body[member].size() > 0 || body[member].is_string())
        report(place, fmt::format("{} is not supported, so `{}` would not run.", what, member));
    }
    const auto language = body["language"].string_or("javascript");
    if (!language.starts_with("javascript") && language != "query") {
      return report(place, "Functions in " + in_quotes(language) + " do not run. Write them in JavaScript.");
    }
    if (language == "query" && body["nouveau"])
      report(place, "Its Mango indexes of the type nouveau would not be used. Create them anew through _index.");
    try {
      auto design = DesignDocument::parse(body["_id"].as_text(), std::string(body.text()), context);
      for (const std::string group : {"filters", "updates"}) {
        for (const auto& [name, source] : body[group].members()) {
          if (source.is_string())
            design.scripts.push_back(design.function(group + "/" + name.as_string(), source.as_string(), context));
        }
      }
      auto budget = Budget::unlimited();
      design.check_scripts(sandbox_, budget);
    } catch (const Error& error) {
      report(place, error.reason());
    }
  }

  void report(const std::string& place, std::string_view what) {
    ++found_;
    print_line(fmt::format("{}: {}", place, what));
  }

  const Settings settings_;
  Sandbox sandbox_{"/proc/self/exe", settings_};
  std::uint64_t found_ = 0;
};

}  // namespace

std::uint64_t list_obstacles(const MigrateOptions& options, std::span<const Move> moves) {
  Inspector inspector;
  for (const auto& move : moves) {
    auto source = open_database(options.from, move.source);
    inspector.inspect(source, move);
  }
  if (options.databases.empty() && options.into.empty()) {
    auto replicator = open_database(options.from, "_replicator");
    inspector.inspect_replications(replicator);
  }
  return inspector.found();
}

}  // namespace sectional
