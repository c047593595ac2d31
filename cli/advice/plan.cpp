#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "base/json/json_writer.hpp"
#include "cli/advice/sizing.hpp"
#include "cli/common/commands.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kMostShardsForGlobalQueries = 16;

struct Plan {
  SizingRule rule;
  ByteSize total;
  ShardCount count;
  /// The size of one replica of one shard.
  ByteSize shard_size;
  std::optional<Placement> placement;
  std::vector<std::string> warnings;
};

std::vector<std::string> warnings_of(const Plan& plan, const PlanOptions& options) {
  const auto [minimum, shards, databases] = plan.count;
  std::vector<std::string> warnings;
  if (databases > 1) {
    warnings.push_back(
        fmt::format("One database cannot hold this in {} shards. Use several databases: {} or more, "
                    "split by time or by tenant.",
                    plan.rule.counts.back(), count_text(databases)));
  }
  if (shards * databases < minimum) {
    warnings.push_back(fmt::format("One replica of a shard would hold {}, past the limit of {}. Use more shards.",
                                   plan.shard_size.text(), plan.rule.shard_limit.text()));
  }
  if (options.global_queries && shards > kMostShardsForGlobalQueries) {
    warnings.push_back(
        fmt::format("A global query reads all {} shards, which is slow past {}. Query by partition, or "
                    "split the data among databases.",
                    shards, kMostShardsForGlobalQueries));
  }
  if (options.global_queries && !std::has_single_bit(shards)) {
    warnings.push_back(fmt::format("The rule for global queries asks for a power of two, which {} is not.", shards));
  }
  if (options.nodes && *options.nodes < options.replicas) {
    warnings.push_back(fmt::format("{} need as many nodes, since a node holds one replica of a shard at most.",
                                   count_text(options.replicas, "replica")));
  }
  if (options.nodes && *options.nodes > shards) {
    warnings.push_back(fmt::format("With {}, some of the {} lead none.", count_text(shards, "shard"),
                                   count_text(*options.nodes, "node")));
  }
  return warnings;
}

Plan make_plan(const PlanOptions& options) {
  if (!options.size && !(options.shards && options.nodes)) {
    throw Error::bad_request("--size is required: the total over all replicas, such as 24TB.");
  }
  Plan plan{options.global_queries ? SizingRule::for_global_queries() : SizingRule::for_partition_queries()};
  if (options.size) {
    plan.total = ByteSize::parse(*options.size);
    plan.count = count_shards(plan.total, options.replicas, plan.rule);
  }
  if (options.shards) plan.count.shards = *options.shards;
  if (options.shards && plan.count.minimum <= *options.shards) plan.count.databases = 1;
  plan.shard_size = {plan.total.bytes / options.replicas / plan.count.databases / plan.count.shards};
  if (options.nodes) plan.placement = place_shards(plan.count.shards, *options.nodes);
  plan.warnings = warnings_of(plan, options);
  return plan;
}

void print_json(const Plan& plan, const PlanOptions& options) {
  std::string out;
  JsonWriter json(out);
  json.begin_object().member("shards", plan.count.shards);
  if (options.size) {
    json.member("minimum", plan.count.minimum).member("databases", plan.count.databases);
    json.member("shard_bytes", plan.shard_size.bytes);
  }
  if (plan.placement) {
    json.key("placement").begin_array();
    for (const auto shards : plan.placement->shards_by_node) json.value(shards);
    json.end_array().member("imbalance", std::round(plan.placement->imbalance * 100) / 100);
  }
  json.key("warnings").begin_array();
  for (const auto& warning : plan.warnings) json.value(warning);
  json.end_array().end_object();
  print_line(out);
}

std::string describe(const Placement& placement) {
  const auto& nodes = placement.shards_by_node;
  const auto heavy = static_cast<std::uint64_t>(std::ranges::count(nodes, nodes.front()));
  auto text = fmt::format("{} with {}", count_text(heavy, "node"), count_text(nodes.front(), "shard"));
  if (heavy < nodes.size()) text += fmt::format(", {} with {}", count_text(nodes.size() - heavy), nodes.back());
  return text;
}

void print_text(const Plan& plan, const PlanOptions& options) {
  const auto row = [](std::string_view name, std::string_view text) { print_line(fmt::format("{:12}{}", name, text)); };
  const auto [minimum, shards, databases] = plan.count;
  if (options.size) {
    row("Data", fmt::format("{} over {}", plan.total.text(), count_text(options.replicas, "replica")));
    row("Minimum", fmt::format("{}, to keep one replica of each within {}", count_text(minimum, "shard"),
                               plan.rule.shard_limit.text()));
  }
  row("Shards", count_text(shards) + (databases > 1 ? " in each of " + count_text(databases, "database") : ""));
  if (options.size) row("Each holds", plan.shard_size.text());
  if (plan.placement) {
    row("Placement", describe(*plan.placement));
    row("Imbalance", fmt::format("{:.0f}%", std::round(plan.placement->imbalance * 100)));
  }
  for (const auto& warning : plan.warnings) {
    print_line();
    print_paragraph("Warning: " + warning);
  }
}

}  // namespace

int plan(const PlanOptions& options) {
  (options.json ? print_json : print_text)(make_plan(options), options);
  return 0;
}

}  // namespace sectional
