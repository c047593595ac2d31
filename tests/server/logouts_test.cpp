#include "server/access/logouts.hpp"

#include <catch2/catch.hpp>

#include "tests/support/temporary_folder.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

constexpr WallTime kStart{1'000'000h};
constexpr auto kLife = 10min;

SessionToken session_of(const std::string& name, WallTime started) {
  return {name, started, SessionToken::new_session(started), ""};
}

TEST_CASE("past its limits a logout ends every session of its account, and takes no more room") {
  const TemporaryFolder folder;
  const auto file = folder.path / "logouts.json";
  const auto limits = GENERATE(LogoutLimits{.per_account = 3}, LogoutLimits{.total = 3});
  Logouts logouts(file, limits);
  const auto sibling = session_of("ada", kStart);
  std::vector<SessionToken> ended;
  std::vector<std::uintmax_t> sizes;
  for (auto now = kStart + 1s; now <= kStart + 20s; now += 1s) {
    logouts.end(ended.emplace_back(session_of("ada", now)), now, kLife);
    sizes.push_back(std::filesystem::file_size(file));
    CHECK(logouts.has_ended(sibling) == (ended.size() > 3));
  }
  CHECK(sizes.back() == sizes.at(3));

  const Logouts reopened(file, limits);
  for (const auto& token : ended) CHECK(reopened.has_ended(token));
  CHECK_FALSE(reopened.has_ended(session_of("ada", kStart + 21s)));
  CHECK_FALSE(reopened.has_ended(session_of("bob", kStart)));
}

TEST_CASE("expired logouts are forgotten, and their sessions stay ended") {
  const TemporaryFolder folder;
  const auto file = folder.path / "logouts.json";
  Logouts logouts(file);
  std::vector<SessionToken> ended;
  std::vector<std::uintmax_t> sizes;
  for (auto now = kStart; now < kStart + 10h; now += 1h) {
    logouts.end(ended.emplace_back(session_of("ada", now)), now, kLife);
    sizes.push_back(std::filesystem::file_size(file));
    auto renewed = session_of("ada", kStart - 1h);
    renewed.issued = now - kLife + 1s;
    CHECK_FALSE(logouts.has_ended(renewed));
  }
  CHECK(sizes.back() == sizes.at(1));
  for (const auto& token : ended) CHECK(logouts.has_ended(token));
}

TEST_CASE("a logout that could not be stored can be tried again") {
  const TemporaryFolder folder;
  Logouts logouts(folder.path / "logouts.json");
  logouts.share_through([](const Logouts::Changes& /*changes*/) { throw std::runtime_error("etcd is away"); });
  const auto token = session_of("ada", kStart);
  CHECK_THROWS(logouts.end(token, kStart, kLife));
  CHECK_FALSE(logouts.has_ended(token));
}

}  // namespace
}  // namespace sectional
