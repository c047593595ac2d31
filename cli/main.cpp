#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/serve.hpp"
#include "query/js/sandbox.hpp"

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == sectional::kSandboxArgument) return sectional::run_sandbox_child();

  CLI::App app("A sharded document database with the HTTP API of CouchDB and Cloudant.", "sectional");
  app.set_version_flag("--version", "Sectional " SECTIONAL_VERSION);
  app.require_subcommand(1);

  sectional::ServeOptions options;
  auto* serve = app.add_subcommand("serve", "Run the server.");
  serve->option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  serve->add_option("--data", options.data, "The data folder, created if need be.")->type_name("DIR")->required();
  serve->add_option("--port", options.port, "The port, 5984 by default. 0 picks a free one.")->type_name("PORT");
  serve->add_option("--bind", options.bind, "The address, 127.0.0.1 by default.")->type_name("ADDRESS");
  serve->add_option("--config", options.config, "A file of settings.")->type_name("FILE.ini");
  serve->add_option("--set", options.settings, "One setting. May be repeated.")
      ->type_name("section.key=value")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->allow_extra_args(false);

  CLI11_PARSE(app, argc, argv);
  return sectional::serve(options);
}
