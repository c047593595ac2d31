# shellcheck shell=bash
# Steps that the scripts share. Source this file; nothing in it changes the working directory.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Builds build/sectional. A first build leaves out the unit tests, whose packages may be absent.
build_server() (
  "$root/scripts/install-packages" build
  cd "$root" || exit
  [[ -f build/build.ninja ]] || cmake --preset release -DBUILD_TESTING=OFF
  cmake --build --preset release --target sectional
)

# Configures build/ for the server and the unit tests, and writes build/compile_commands.json.
configure_with_tests() (
  "$root/scripts/install-packages" build test
  cd "$root" || exit
  cmake --preset release -DBUILD_TESTING=ON --log-level=WARNING
)

# Builds build/sectional, and build/faulty_sectional for the tests of power cuts and failing disks.
build_faulty_server() (
  configure_with_tests
  cd "$root" || exit
  cmake --build --preset release --target sectional faulty_sectional
)

# Installs the locked npm packages, unless node_modules already holds them.
install_node_modules() (
  cd "$root" || exit
  local installed=node_modules/.installed-lock.json
  if ! cmp --silent package-lock.json "$installed"; then
    npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
    cp package-lock.json "$installed"
  fi
)
