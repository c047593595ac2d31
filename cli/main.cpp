#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/text.hpp"
#include "cli/advice/sizing.hpp"
#include "cli/common/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/serve/serve.hpp"
#include "cli/usage/usage.hpp"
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

/// Ends a command's help with examples, each given without the program's name.
void add_examples(CLI::App& command, std::initializer_list<std::string_view> examples) {
  std::string text = "Examples:";
  for (const auto example : examples) text.append("\n  sectional ").append(example);
  command.footer(text);
}

/// An option that takes a value, which the help calls `type`.
template <class Value>
CLI::Option* add_value(CLI::App& command, const std::string& name, Value& value, const std::string& type,
                       const std::string& help) {
  return command.add_option(name, value, help)->type_name(type);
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
  add_value(command, name, values, type, help)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->allow_extra_args(false);
}

void add_file(CLI::App& command, FileOptions& options) {
  add_value(command, "FILE", options.path, "", "JSON, JSON Lines or CSV, which may be gzipped. - is standard input.")
      ->required();
  add_value(command, "--encoding", options.encoding, "NAME", "Such as windows-1252. By default, UTF-8.");
  add_value(command, "--delimiter", options.delimiter, "CHARACTER",
            "What separates CSV cells, if the file leaves that open.");
  add_count(command, "--header-line", options.header_line, UINT32_MAX, "The CSV header's line, likewise.");
}

void add_server(CLI::App& command, DatabaseOptions& options) {
  add_value(command, "--url", options.url, "URL",
            "The server, with a login: http://admin@127.0.0.1:5984. By default, $SECTIONAL_URL.");
  add_value(command, "--password-file", options.password_file, "FILE",
            "The login's password. By default, $SECTIONAL_PASSWORD.");
  add_value(command, "--cacert", options.ca_file, "FILE", "The authorities to trust, in PEM.");
}

/// Returns the option `--db`.
CLI::Option* add_database(CLI::App& command, DatabaseOptions& options) {
  add_server(command, options);
  return add_value(command, "--db", options.name, "NAME", "The database.")->required();
}

void add_from(CLI::App& command, FromOptions& options) {
  add_value(command, "--from", options.location, "DEST", "The backup's folder, or s3://bucket/prefix.")->required();
  add_value(command, "--key-file", options.key_file, "FILE", "The server's backup/key_file, if it has one.");
  add_value(command, "--s3-endpoint", options.s3_endpoint, "URL", "By default, $AWS_ENDPOINT_URL, or else AWS.");
  add_value(command, "--s3-region", options.s3_region, "REGION", "By default, $AWS_REGION, or else us-east-1.");
}

void add_serve(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "serve", "Run the server.", serve);
  command.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  auto* data = add_value(command, "--data", options.data, "DIR", "The data folder, created if need be.");
  auto* ephemeral =
      command.add_flag("--ephemeral", options.ephemeral, "For tests: print the URL, and erase all data at the end.")
          ->excludes(data);
  command.parse_complete_callback([data, ephemeral] {
    if (data->empty() && ephemeral->empty()) throw CLI::RequiredError("--data or --ephemeral");
  });
  add_value(command, "--port", options.port, "PORT", "The port, 5984 by default. 0 picks a free one.");
  add_value(command, "--bind", options.bind, "ADDRESS", "The address, 127.0.0.1 by default.");
  add_repeatable(command, "--config", options.configs, "FILE.ini",
                 "A file of settings, or a folder of them. The last counts.");
  add_repeatable(command, "--set", options.settings, "section.key=value", "One setting. May be repeated.");
  add_repeatable(command, "--set-file", options.settings_from_files, "section.key=FILE",
                 "The same, with a file's text.");
  add_repeatable(command, "--set-env", options.settings_from_environment, "section.key=VARIABLE",
                 "The same, from the environment.");
  add_value(command, "--first-password-file", options.first_password_file, "FILE",
            "Write a password that the first start makes here, and do not print it.");
  auto* etcd = add_value(command, "--etcd", options.etcd, "URL[,URL]", "Join the cluster in this etcd.");
  auto* node = add_value(command, "--node", options.node, "NAME", "This node's name there.")->needs(etcd);
  etcd->needs(node)->excludes(ephemeral);
  add_value(command, "--advertise", options.advertise, "URL", "Where others reach it. By default, where it listens.")
      ->needs(etcd);
  command.add_flag("--restore-etcd", options.restore_etcd, "Fill an etcd that has lost the cluster from this node.")
      ->needs(etcd);
  add_examples(command, {"serve --data ./data", "serve --ephemeral --port 0"});
}

void add_check(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "check", "Verify the data folder of a stopped server.", check);
  add_value(command, "--data", options.data, "DIR", "The data folder.")->required();
  add_repeatable(command, "--config", options.configs, "FILE.ini", "The server's files of settings.");
  command.add_flag("--repair", options.repair, "Rebuild the counters and indexes that are wrong.");
  command.add_flag("--json", options.json, "Print JSON.");
  add_examples(command, {"check --data /var/lib/sectional"});
}

void add_import(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "import", "Store a file's records as documents.", import_file);
  add_database(command, options.database);
  add_value(command, "--partition-by", options.partition_by, "FIELD[,FIELD]", "What makes the partition key.");
  add_value(command, "--id", options.id, "FIELD[,FIELD]",
            "What makes the id, so that a second run adds no duplicates.");
  command.add_flag("--overwrite", options.overwrite, "Replace a stored document that differs from its record.");
  command.add_flag("--dry-run", options.dry_run, "Check the file, say what would be sent, and write nothing.");
  add_value(command, "--rejects", options.rejects, "FILE", "Copy the bad rows to this new file, to mend and import.");
  add_file(command, options.file);
  add_examples(command,
               {"import --url http://admin@127.0.0.1:5984 --db orders --partition-by customer --id number orders.csv"});
}

void add_migrate(CLI::App& app, Command& chosen) {
  auto [command, options] =
      add_command(app, chosen, "migrate", "Copy databases and users from CouchDB or Cloudant.", migrate_server);
  add_value(command, "--from", options.from.url, "URL",
            "The old server, with an admin's login. Its password may be in $SECTIONAL_FROM_PASSWORD.")
      ->required();
  add_value(command, "--from-cacert", options.from.ca_file, "FILE", "The authorities to trust for it, in PEM.");
  add_server(command, options.to);
  add_repeatable(command, "--db", options.databases, "NAME",
                 "A database to copy. May be repeated. By default, all, with _users.");
  auto* prefix = add_value(command, "--db-per-user", options.prefix, "PREFIX",
                           "Fold the databases whose names start so, and copy _users.");
  prefix->needs(
      add_value(command, "--into", options.into, "NAME", "The partitioned database that they become.")->needs(prefix));
  auto* follow = command.add_flag("--follow", options.follow, "Go on copying changes until Ctrl-C, and compare then.");
  command.add_flag("--check", options.check, "List what would not work here, and copy nothing.")->excludes(follow);
  add_examples(command,
               {"migrate --from http://admin@couchdb.example.com:5984 --url http://admin@127.0.0.1:5984 --follow"});
}

void add_export(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "export", "Print documents as JSON Lines.", export_documents);
  add_database(command, options.database);
  add_value(command, "--partition", options.partition, "KEY", "Only this partition.");
  add_examples(command, {"export --url http://admin@127.0.0.1:5984 --db orders --partition acme > acme.jsonl"});
}

void add_backup(CLI::App& app, Command& chosen) {
  const auto options = std::make_shared<BackupOptions>();
  auto& command = *app.add_subcommand("backup", "Save a database while it is in use, or verify a backup.");
  auto* name = add_database(command, options->database)->required(false);
  auto* to = add_value(command, "--to", options->folder, "DIR", "A new or empty folder.");
  add_value(command, "--range", options->range, "RANGE", "Only this shard, which may join others in the folder.");
  auto [verify, from] = add_command(command, chosen, "verify", "Read and check every file of a backup.", verify_backup);
  add_from(verify, from);
  add_examples(verify, {"backup verify --from /mnt/backups"});
  // `verify` takes none of the above, so they are required only without it.
  command.callback([&chosen, options, &subcommand = verify, name, to] {
    if (subcommand.parsed()) return;
    for (const auto* needed : {name, to}) {
      if (needed->empty()) throw CLI::RequiredError(needed->get_name());
    }
    chosen = [options] { return back_up(*options); };
  });
  add_examples(command, {"backup --url http://admin@127.0.0.1:5984 --db orders --to /backups/orders-monday"});
}

void add_restore(CLI::App& app, Command& chosen) {
  auto [command, options] =
      add_command(app, chosen, "restore", "Bring back a server, a database or a partition from a backup.", restore);
  add_from(command, options.from);
  auto* name = add_database(command, options.database)->required(false);
  auto* all = command.add_flag("--all", options.all, "Every database, and the settings.")->excludes(name);
  add_value(command, "--source", options.source, "NAME", "The database in the backup, if not that of --db.")
      ->needs(name);
  add_value(command, "--at", options.at, "TIME", "The moment, such as 2026-03-01T10:00:00Z. By default, the latest.");
  auto* partition =
      add_value(command, "--partition", options.partition, "KEY", "Only this partition, in a database that is in use.")
          ->needs(name);
  add_value(command, "--as", options.as, "KEY", "Put that partition under another key.")->needs(partition);
  add_count(command, "--shards", options.shards, kMostShards, "Of a new database. By default, as many as it had.");
  command.get_option("--shards")->excludes(all, partition);
  command.add_flag("--dry-run", options.dry_run, "Check everything, say what would be done, and change nothing.");
  add_examples(command, {"restore --from /mnt/backups --db orders --partition acme --at 2027-03-08T09:30:00Z",
                         "restore --from s3://bucket/prefix --all --dry-run"});
}

void add_advise(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "advise", "Judge partition keys on a sample file.", advise);
  add_file(command, options.file);
  add_value(command, "--key", options.keys, "FIELD[,FIELD]",
            "A key to judge. May be repeated. By default, every field.")
      ->allow_extra_args(false);
  add_value(command, "--time", options.time, "FIELD", "When each record was written, to find hot partitions.");
  command.add_flag("--json", options.json, "Print JSON.");
  add_examples(command, {"advise --key customer --key customer,country --time ordered_at orders.csv"});
}

void add_plan(CLI::App& app, Command& chosen) {
  auto [command, options] = add_command(app, chosen, "plan", "Work out how many shards a database needs.", plan);
  add_value(command, "--size", options.size, "SIZE", "The total over all replicas, such as 24TB.");
  add_count(command, "--replicas", options.replicas, kMostNodes, "Copies of each shard, 3 by default.");
  add_count(command, "--nodes", options.nodes, kMostNodes, "Show how the shards fall on this many nodes.");
  add_count(command, "--shards", options.shards, kMostShards, "Judge this count instead of choosing one.");
  command.add_flag("--global-queries", options.global_queries, "Size for queries that read every shard.");
  command.add_flag("--json", options.json, "Print JSON.");
  add_examples(command, {"plan --size 24TB --nodes 6"});
}

void add_status(CLI::App& app, Command& chosen) {
  auto [command, options] =
      add_command(app, chosen, "status", "Say whether a server or cluster is healthy, and what to do.", print_status);
  add_server(command, options.server);
  command.add_flag("--json", options.json, "Print JSON.");
  add_examples(command, {"status --url http://admin:secret@127.0.0.1:5984"});
}

void add_completions(CLI::App& app, Command& chosen) {
  auto& command = *app.add_subcommand("completions", "Print the script that makes a shell complete commands.");
  command.require_subcommand(1);
  add_examples(command, {"completions bash > ~/.local/share/bash-completion/completions/sectional"});
  for (const auto& [shell, script] :
       {std::make_pair("bash", &bash_completions), std::make_pair("zsh", &zsh_completions)}) {
    auto& subcommand = *command.add_subcommand(shell, std::string("For ") + shell + ".");
    subcommand.footer(std::string("Examples:\n  source <(sectional completions ") + shell + ")");
    subcommand.callback([&app, &chosen, write = script] {
      chosen = [text = write(app)] {
        print_data_line(text);
        return 0;
      };
    });
  }
}

int run(int argc, char** argv) {
  CLI::App app("A sharded document database with the HTTP API of CouchDB and Cloudant.", "sectional");
  app.set_version_flag("--version", "Sectional " SECTIONAL_VERSION);
  app.require_subcommand(1);
  app.failure_message(describe_failure);

  Command chosen;
  add_serve(app, chosen);
  add_status(app, chosen);
  add_check(app, chosen);
  add_import(app, chosen);
  add_export(app, chosen);
  add_migrate(app, chosen);
  add_backup(app, chosen);
  add_restore(app, chosen);
  add_advise(app, chosen);
  add_plan(app, chosen);
  add_completions(app, chosen);
  add_examples(app, {"serve --data ./data", "import --help"});
  CLI11_PARSE(app, argc, argv);
  return run_command(chosen);
}

}  // namespace
}  // namespace sectional

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == sectional::kSandboxArgument) return sectional::run_sandbox_child();
  return sectional::run(argc, argv);
}
