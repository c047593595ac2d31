#include <catch2/catch.hpp>

#include <cstdint>
#include <random>
#include <string>

// `Extend` is what RocksDB's own code calls, and so what the linker redirects.
namespace rocksdb::crc32c {
std::uint32_t Extend(std::uint32_t crc, const char* data, std::size_t size);
}

namespace sectional {

std::uint32_t rocksdbs_own_crc32c(std::uint32_t crc, const char* data,
                                  std::size_t size) asm("__real__ZN7rocksdb6crc32c6ExtendEjPKcm");

namespace {

TEST_CASE("the checksum of the store's log is the one that RocksDB computes by itself") {
  CHECK(rocksdb::crc32c::Extend(0, "123456789", 9) == 0xE3069283);
  std::mt19937 random(Catch::rngSeed());
  std::string bytes(40'000, '\0');
  for (auto& byte : bytes) byte = static_cast<char>(random());
  for (std::size_t size = 0; size < 33'000; size += 1 + size / 64) {
    const auto before = static_cast<std::uint32_t>(random());
    const auto* data = bytes.data() + random() % 64;
    CAPTURE(size);
    REQUIRE(rocksdb::crc32c::Extend(before, data, size) == rocksdbs_own_crc32c(before, data, size));
  }
}

}  // namespace
}  // namespace sectional
