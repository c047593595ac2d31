#include <isa-l/crc.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>

// Debian's RocksDB computes the CRC-32C of its log without the processor's instruction for it. The linker sends its
// calls of `rocksdb::crc32c::Extend` here instead: see `storage/CMakeLists.txt`.

namespace sectional {

std::uint32_t extend_crc32c(std::uint32_t crc, const char* data,
                            std::size_t size) asm("__wrap__ZN7rocksdb6crc32c6ExtendEjPKcm");

std::uint32_t extend_crc32c(std::uint32_t crc, const char* data, std::size_t size) {
  // ISA-L takes its input through a pointer that is not const, and only reads it.
  auto* bytes = reinterpret_cast<unsigned char*>(const_cast<char*>(data));
  auto state = ~crc;
  for (std::size_t piece = 0; size > 0; bytes += piece, size -= piece) {
    piece = std::min<std::size_t>(size, INT_MAX);
    state = crc32_iscsi(bytes, static_cast<int>(piece), state);
  }
  return ~state;
}

}  // namespace sectional
