#include "server/check/check.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "cluster/directory/records.hpp"
#include "config/settings.hpp"
#include "query/design/design_set.hpp"
#include "query/expiry/expiry_rules.hpp"
#include "query/mango/index/unique_index.hpp"
#include "server/check/derived_records.hpp"
#include "server/check/documents.hpp"
#include "server/check/indexes.hpp"
#include "server/commit/policies.hpp"
#include "storage/catalog/catalog_store.hpp"
#include "storage/engine/data_folder.hpp"
#include "storage/engine/integrity.hpp"

namespace sectional {
namespace {

constexpr std::size_t kCorrectionsPerCommit = 4096;

using Compare = std::function<void(const ShardStore&, const Correct&)>;

void apply_corrections(const ShardStore& store, const Compare& compare) {
  auto batch = std::make_unique<Batch>(store.engine());
  std::size_t count = 0;
  compare(store, [&](const Correction& right) {
    right.value ? batch->put(Family::changes, right.key, *right.value) : batch->erase(Family::changes, right.key);
    if (++count % kCorrectionsPerCommit != 0) return;
    std::exchange(batch, std::make_unique<Batch>(store.engine()))->commit(Durability::logged);
  });
  batch->commit(Durability::logged);
}

/// A database as one node stores it. Its record has the shards that are in this store.
struct StoredDatabase {
  DatabaseRecord record;
  /// The ranges of all its shards, wherever they are.
  std::vector<HashRange> ranges;
  Policies policies;
};

bool covers_every_hash(const std::vector<HashRange>& ranges) {
  std::uint64_t next = 0;
  for (const auto range : ranges) {
    if (range.first != next || range.last < range.first) return false;
    next = std::uint64_t{range.last} + 1;
  }
  return next == std::uint64_t{1} << 32;
}

std::vector<StoredDatabase> stored_databases(const CatalogStore& catalog) {
  std::vector<StoredDatabase> databases;
  for (const auto& record : catalog.format_1_databases()) {
    auto& ranges = databases.emplace_back(record).ranges;
    for (const auto& shard : record.shards) ranges.push_back(shard.range);
  }
  std::map<std::pair<std::string, std::uint64_t>, ShardId> replicas;
  for (const auto& replica : catalog.replicas()) replicas[{replica.database, replica.number}] = replica.id;
  const auto mirror = catalog.mirror();
  for (const auto& [key, value] : mirror) {
    if (!key.starts_with(cluster::key::kDatabases)) continue;
    const auto entry = cluster::decode_record<cluster::DatabaseEntry>(value);
    auto& [record, ranges, policies] = databases.emplace_back(entry.record);
    if (const auto stored = mirror.find(cluster::key::kPolicies + record.uuid); stored != mirror.end())
      policies = Policies::decode(stored->second);
    for (const auto& shard : entry.shards) {
      ranges.push_back(shard.range);
      const auto own = replicas.find({record.uuid, static_cast<std::uint64_t>(shard.number)});
      if (own != replicas.end()) record.shards.push_back({own->second, shard.range});
    }
  }
  return databases;
}

/// One pass over the store. In repair mode it rebuilds each part in which it finds a fault.
class Pass {
 public:
  Pass(const std::filesystem::path& store, CheckMode mode, const Settings& settings, Sandbox& sandbox)
      : repairs_(mode == CheckMode::repair),
        format_(read_format(store.parent_path())),
        settings_(settings),
        sandbox_(sandbox),
        engine_(store, settings.cache_size(), {.read_only = !repairs_}) {}

  CheckReport run() {
    if (!repairs_) {
      damaged_ = find_damaged_files(engine_);
      for (const auto& file : damaged_) report_.problems.push_back({StorePart::checksums, file.name, file.reason});
    }
    examine(StorePart::catalog, "catalog",
            [this](const ReportProblem& report_problem) { check_catalog(report_problem); });
    if (repairs_) sync_store(engine_);
    return std::move(report_);
  }

  const std::vector<DamagedFile>& damaged_files() const { return damaged_; }

 private:
  /// Records the faults that `look` reports or throws. If there are any, a repair then calls `rebuild`.
  void examine(StorePart part, const std::string& place, const std::function<void(const ReportProblem&)>& look,
               const std::function<void()>& rebuild = {}) {
    Problem problem{part, place, {}, 0};
    const ReportProblem report_problem = [&](const std::string& message) {
      if (problem.faults++ == 0) problem.message = message;
    };
    try {
      look(report_problem);
    } catch (const Error& error) {
      report_problem(error.reason());
    }
    if (problem.faults == 0) return;
    report_.problems.push_back(std::move(problem));
    if (!repairs_ || !rebuild) return;
    try {
      rebuild();
    } catch (const Error& error) {
      // Whatever else stops a rebuild shows in the next pass.
      if (error.kind() == ErrorKind::insufficient_storage || error.cause() == ErrorCause::storage_failure) throw;
    }
  }

  void check_catalog(const ReportProblem& report_problem) {
    CatalogStore catalog(engine_);
    const auto dropped = catalog.dropped_shards();
    report_.leftovers += dropped.size();
    std::set<ShardId> known(dropped.begin(), dropped.end());
    bool is_sound = true;
    for (const auto& [database, ranges, policies] : stored_databases(catalog)) {
      const auto is_new = [&](const ShardPlace& shard) { return known.insert(shard.id).second; };
      if (std::ranges::count_if(database.shards, is_new) != std::ssize(database.shards)) {
        is_sound = false;
        report_problem("A shard of " + database.name + " is marked as dropped, or is in use twice.");
      }
      if (!covers_every_hash(ranges)) {
        is_sound = false;
        report_problem("The shards of " + database.name + " do not cover each hash once.");
      }
      check_database(database, catalog.designs(database.uuid), policies);
    }
    // The others are of deleted databases, or were being filled.
    for (const auto& replica : catalog.replicas()) report_.leftovers += known.insert(replica.id).second ? 1 : 0;

    for (const auto shard : shards_with_keys(engine_)) {
      if (known.contains(shard)) continue;
      const auto look = [](const ReportProblem& stray) { stray("It has keys, and the catalog does not know it."); };
      // If the catalog itself has faults, the shard may still be in use, so it is not erased.
      examine(StorePart::stray, "shard " + std::to_string(static_cast<std::uint64_t>(shard)), look, [&] {
        if (is_sound) catalog.reclaim(shard);
      });
    }
  }

  /// `remembered` are the catalog's design documents, some of which may be in other nodes' shards.
  void check_database(const DatabaseRecord& database, const DesignBodies& remembered, const Policies& policies) {
    ++report_.databases;
    const DesignContext context{database.name, database.uuid, database.partitioned, database.partitioned_by_default,
                                sandbox_,      settings_};
    DesignSet designs;
    for (const auto& [id, body] : remembered) add_design_document(id, body, context, designs);
    for (const auto& shard : database.shards) {
      const ShardStore store(engine_, shard.id, database.partitioned, 0);
      examine(StorePart::documents, database.name + ' ' + shard.range.text(), [&](const ReportProblem& report_problem) {
        add_design_documents(store, context, designs);
        const auto documents = check_documents(store, shard.range, report_problem);
        if (database.name != kAuditDatabase) report_.documents += documents;
      });
    }
    for (const auto& shard : database.shards) {
      const ShardStore store(engine_, shard.id, database.partitioned, 0);
      const auto place = database.name + ' ' + shard.range.text();
      check_shard(store, place, designs);
      if (policies.expiry) examine_index(store, place + " _expiry", *policies.expiry);
    }
  }

  void examine_index(const ShardStore& store, const std::string& place, const IndexDefinition& definition) {
    examine(
        StorePart::index, place,
        [&](const ReportProblem&) { report_.indexes += check_index(store, definition, format_) ? 1 : 0; },
        [&] { rebuild_index(store, definition); });
  }

  void examine_unique_keys(const ShardStore& store, const std::string& place, const NamedIndex& index) {
    examine(StorePart::documents, place, [&](const ReportProblem& report_problem) {
      auto budget = Budget::unlimited();
      ShardReader shard(store, budget, Isolation::snapshot);
      const auto found = mango::describe_duplicates(shard, *mango::parse_json_index(JsonView(index.source), true));
      if (!found.empty()) report_problem("A unique key is repeated. " + found);
    });
  }

  void check_shard(const ShardStore& store, const std::string& place, const DesignSet& designs) {
    ++report_.shards;
    const auto recount = [this](const ShardStore& of, const Correct& correct) {
      compare_counters(of, format_, correct);
    };
    const auto relist = [this](const ShardStore& of, const Correct& correct) { compare_changes(of, format_, correct); };
    for (const auto& [part, compare] : {std::pair<StorePart, Compare>{StorePart::counters, recount},
                                        std::pair<StorePart, Compare>{StorePart::changes, relist}}) {
      const auto look = [&](const ReportProblem& report_problem) {
        compare(store, [&](const Correction& correction) { report_problem(correction.message); });
      };
      examine(part, place, look, [&] { apply_corrections(store, compare); });
    }
    examine(
        StorePart::document_counts, place, [&](const ReportProblem&) { check_document_counts(store); },
        [&] { rebuild_document_counts(store); });
    std::set<IndexId> seen;
    for (const auto& [id, design] : designs.documents()) {
      for (const auto& index : design->indexes) {
        if (seen.insert(index.definition->id()).second)
          examine_index(store, place + ' ' + id + '/' + index.name, *index.definition);
        if (index.is_unique()) examine_unique_keys(store, place + ' ' + id + '/' + index.name, index);
      }
    }
  }

  const bool repairs_;
  const unsigned format_;
  const Settings& settings_;
  Sandbox& sandbox_;
  Engine engine_;
  CheckReport report_;
  std::vector<DamagedFile> damaged_;
};

}  // namespace

std::string_view part_name(StorePart part) {
  constexpr std::array kNames{"checksums", "catalog",         "documents", "counters",
                              "changes",   "document_counts", "index",     "stray"};
  return kNames.at(static_cast<std::size_t>(part));
}

CheckReport check_store(const std::filesystem::path& store, CheckMode mode, const Settings& settings,
                        const std::string& executable) {
  Sandbox sandbox(executable, settings);
  auto first = std::make_unique<Pass>(store, CheckMode::read_only, settings, sandbox);
  auto found = first->run();
  const auto damaged = std::exchange(first, nullptr)->damaged_files();
  // Nothing is rebuilt from files that may be wrong, and a store that is opened for writing starts to compact them.
  const bool is_derived = std::ranges::all_of(damaged, [](const auto& file) { return file.family == Family::indexes; });
  if (mode == CheckMode::read_only || found.problems.empty() || !is_derived) return found;

  if (!damaged.empty()) {
    Engine engine(store, settings.cache_size());
    drop_family(engine, Family::indexes);
  }
  Pass(store, CheckMode::repair, settings, sandbox).run();
  auto after = Pass(store, CheckMode::read_only, settings, sandbox).run();
  std::erase_if(found.problems, [&](const Problem& before) {
    return std::ranges::any_of(
        after.problems, [&](const Problem& now) { return now.part == before.part && now.place == before.place; });
  });
  for (auto& problem : found.problems) problem.repaired = true;
  after.problems.insert(after.problems.begin(), found.problems.begin(), found.problems.end());
  return after;
}

}  // namespace sectional
