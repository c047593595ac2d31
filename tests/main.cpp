#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>

#include "query/js/sandbox.hpp"

int main(int argc, char** argv) {
  // Like the server, the tests start their own binary as the sandbox's child.
  if (argc > 1 && argv[1] == sectional::kSandboxArgument) return sectional::run_sandbox_child();
  return Catch::Session().run(argc, argv);
}
