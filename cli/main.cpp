#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/text.hpp"
#include "cli/advice/advise.hpp"
#include "cli/advice/plan.hpp"
#include "cli/advice/sizing.hpp"
#include "cli/backup/backup.hpp"
#include "cli/backup/restore.hpp"
#include "cli/check.hpp"
#include "cli/common/console.hpp"
#include "cli/import/export.hpp"
#include "cli/import/import.hpp"
#include "cli/serve/serve.hpp"
#include "query/js/sandbox.hpp"

// jemalloc's settings. One thread frees the cache blocks that another has read, so threads share a few arenas: with a
// heap each, memory grows far past its budget.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
const char* malloc_conf = "narenas:4,background_thread:true,max_background_threads:1,dirty_decay_ms:4000";

namespace sectional {
namespace {

constexpr std::uint64_t kMostNodes = 10'000;

/// The subcommand that the arguments chose, ready to run.
using Command = std::function<int()>;

/// Adds a subcommand, and returns it with the options that its arguments are to fill.
template <class Options>
std::pair<CLI::App&, Options&> add_command(CLI::App& app, Command& chosen, const std::string& name,
                                           const std::string& description, int (*run)(const Options&)) {
  auto options = std::make_shared<Options>();
  auto* command = app.add_subcommand(name, description);
  command->callback([&chosen, run, options] { chosen = [run, options] { return run(*options); }; });
  return {*command, *options};
}

/// An option that takes a whole number from 1 to `most`, in decimal.
template <class Count>
void add_count(CLI::App& command, const std::string& name, Count& count, std::uint64_t most, const std::string& help) {
  const auto parse = [name, &count, most](const std::string& text) {
    const auto number = parse_integer<std::uint64_t>(text).value_or(0);
    if (number < 1 || number > most) {
      throw CLI::ValidationError(name + " takes a whole number from 1 to " + count_text(most) + ", not " +
                                 in_quotes(text) + ".");
    }
    count = number;
  };
  command.add_option_function<std::string>(name, parse, help)->type_name("N");
}

/// An option that takes one value each time that it is given.
void add_repeatable(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                    const std::string& type, const std::string& help) {
  command.add_option(name, values, help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->allow_extra_args(false);
}

void add_file(CLI::App& command, FileOptions& options) {
  command.add_option("FILE", options.path, "JSON, JSON Lines or CSV. - is standard input.")->type_name("")->required();
  command.add_option("--delimiter", options.delimiter, "What separates CSV cells, if the file leaves that open.")
      ->type_name("CHARACTER");
  add_count(command, "--header-line", options.header_line, UINT32_MAX, "The CSV header's line, likewise.");
}

/// Adds the options that name a server and a database. `Options` must have the members `url` and `database`.
template <class Options>
void add_database(CLI::App& command, Options& options) {
  command
      .add_option("--url", options.url.text,
                  "The server, with a login: http://admin@127.0.0.1:5984. By default, $SECTIONAL_URL.")
      ->type_name("URL");
  command
      .add_option("--password-file", options.url.password_file,
                  "The login's password. By default, $SECTIONAL_PASSWORD.")
      ->type_name("FILE");
  command.add_option("--cacert", options.url.ca_file, "The authorities to trust, in PEM.")->type_name("FILE");
  command.add_option("--db", options.database, "The database.")->type_name("NAME")->required();
}

void add_serve(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "serve", "Run the server.", serve);
  command.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  command.add_option("--data", options.data, "The data folder, created if need be.")->type_name("DIR")->required();
  command.add_option("--port", options.port, "The port, 5984 by default. 0 picks a free one.")->type_name("PORT");
  command.add_option("--bind", options.bind, "The address, 127.0.0.1 by default.")->type_name("ADDRESS");
  add_repeatable(command, "--config", options.configs, "FILE.ini", "A file of settings. Of several, the last counts.");
  add_repeatable(command, "--set", options.settings, "section.key=value", "One setting. May be repeated.");
  add_repeatable(command, "--set-file", options.settings_from_files, "section.key=FILE",
                 "The same, with a file's text.");
  add_repeatable(command, "--set-env", options.settings_from_environment, "section.key=VARIABLE",
                 "The same, from the environment.");
  command
      .add_option("--first-password-file", options.first_password_file,
                  "Write a password that the first start makes here, and do not print it.")
      ->type_name("FILE");
  auto* etcd = command.add_option("--etcd", options.etcd, "Join the cluster in this etcd.")->type_name("URL[,URL]");
  auto* node = command.add_option("--node", options.node, "This node's name there.")->type_name("NAME")->needs(etcd);
  etcd->needs(node);
  command.add_option("--advertise", options.advertise, "Where others reach it. By default, where it listens.")
      ->type_name("URL")
      ->needs(etcd);
  command.add_flag("--restore-etcd", options.restore_etcd, "Fill an etcd that has lost the cluster from this node.")
      ->needs(etcd);
}

void add_check(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "check", "Verify the data folder of a stopped server.", check);
  command.add_option("--data", options.data, "The data folder.")->type_name("DIR")->required();
  add_repeatable(command, "--config", options.configs, "FILE.ini", "The server's files of settings.");
  command.add_flag("--repair", options.repair, "Rebuild the counters and indexes that are wrong.");
  command.add_flag("--json", options.json, "Print JSON.");
}

void add_import(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "import", "Store a file's records as documents.", import_file);
  add_database(command, options);
  command.add_option("--partition-by", options.partition_by, "What makes the partition key.")
      ->type_name("FIELD[,FIELD]");
  command.add_option("--id", options.id, "What makes the id, so that a second run adds no duplicates.")
      ->type_name("FIELD");
  command.add_flag("--overwrite", options.overwrite, "Replace a stored document that differs from its record.");
  add_file(command, options.file);
}

void add_export(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "export", "Print documents as JSON Lines.", export_documents);
  add_database(command, options);
  command.add_option("--partition", options.partition, "Only this partition.")->type_name("KEY");
}

void add_backup(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "backup", "Save a database while it is in use.", back_up);
  add_database(command, options);
  command.add_option("--to", options.folder, "A new or empty folder.")->type_name("DIR")->required();
  command.add_option("--range", options.range, "Only this shard, which may join others in the folder.")
      ->type_name("RANGE");
}

void add_restore(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "restore", "Fill a new or empty database from a backup.", restore);
  command.add_option("--from", options.folder, "The backup's folder.")->type_name("DIR")->required();
  add_database(command, options);
  add_count(command, "--shards", options.shards, kMostShards, "Of a new database. By default, as many as it had.");
}

void add_advise(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "advise", "Judge partition keys on a sample file.", advise);
  add_file(command, options.file);
  command.add_option("--key", options.keys, "A key to judge. May be repeated. By default, every field.")
      ->type_name("FIELD[,FIELD]")
      ->allow_extra_args(false);
  command.add_option("--time", options.time, "When each record was written, to find hot partitions.")
      ->type_name("FIELD");
  command.add_flag("--json", options.json, "Print JSON.");
}

void add_plan(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "plan", "Work out how many shards a database needs.", plan);
  command.add_option("--size", options.size, "The total over all replicas, such as 24TB.")->type_name("SIZE");
  add_count(command, "--replicas", options.replicas, kMostNodes, "Copies of each shard, 3 by default.");
  add_count(command, "--nodes", options.nodes, kMostNodes, "Show how the shards fall on this many nodes.");
  add_count(command, "--shards", options.shards, kMostShards, "Judge this count instead of choosing one.");
  command.add_flag("--global-queries", options.global_queries, "Size for queries that read every shard.");
  command.add_flag("--json", options.json, "Print JSON.");
}

std::string describe_failure(const CLI::App* app, const CLI::Error& error) {
  const auto unknown = app->remaining();
  const auto reason = app->get_subcommands().empty() && !unknown.empty()
                          ? in_quotes(unknown.front()) + " is not a subcommand."
                          : error.what();
  return "sectional: " + printable(reason) + "\nRun with --help for more information.\n";
}

int run(int argc, char** argv) {
  CLI::App app("A sharded document database with the HTTP API of CouchDB and Cloudant.", "sectional");
  app.set_version_flag("--version", "Sectional " SECTIONAL_VERSION);
  app.require_subcommand(1);
  app.failure_message(describe_failure);

  Command chosen;
  add_serve(app, chosen);
  add_check(app, chosen);
  add_import(app, chosen);
  add_export(app, chosen);
  add_backup(app, chosen);
  add_restore(app, chosen);
  add_advise(app, chosen);
  add_plan(app, chosen);
  CLI11_PARSE(app, argc, argv);
  return run_command(chosen);
}

}  // namespace
}  // namespace sectional

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == sectional::kSandboxArgument) return sectional::run_sandbox_child();
  return sectional::run(argc, argv);
}
