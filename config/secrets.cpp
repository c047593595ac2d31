#include "config/secrets.hpp"

#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <system_error>

namespace sectional {
namespace {

constexpr std::size_t kMostBytes = 64 * 1024;

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace

std::string secret_from_file(const std::string& file) {
  std::ifstream input(file, std::ios::binary);
  std::string text(kMostBytes + 1, '\0');
  if (input) input.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!input.is_open() || input.bad()) {
    throw std::system_error(errno, std::generic_category(), "Cannot read a secret from " + file);
  }
  text.resize(static_cast<std::size_t>(input.gcount()));
  if (text.size() > kMostBytes) throw std::runtime_error("The file " + file + " is too large to be a secret.");
  text.erase(text.find_last_not_of("\r\n") + 1);
  if (text.empty()) throw std::runtime_error("The file " + file + " should hold a secret, but is empty.");
  return text;
}

std::optional<std::string> secret_from_environment(const std::string& name) {
  const auto file = variable(name + "_FILE");
  if (!file) return variable(name);
  if (variable(name)) throw std::runtime_error("Set " + name + " or " + name + "_FILE, but not both.");
  return secret_from_file(*file);
}

}  // namespace sectional
