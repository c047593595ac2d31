#include "base/bytes.hpp"

#include <array>

#include "base/error.hpp"

namespace sectional {

void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void put_fixed64(std::string& out, std::uint64_t value) {
  std::array<char, 8> bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(value >> (56 - 8 * i));
  out.append(bytes.data(), bytes.size());
}

void put_sized(std::string& out, std::string_view bytes) {
  put_varint(out, bytes.size());
  out += bytes;
}

void put_ordered(std::string& out, std::string_view bytes) {
  for (auto zero = bytes.find('\0'); zero != std::string_view::npos; zero = bytes.find('\0')) {
    out += bytes.substr(0, zero + 1);
    out += '\xff';
    bytes.remove_prefix(zero + 1);
  }
  out += bytes;
  out += '\0';
  out += '\1';
}

std::uint64_t ByteReader::long_varint() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::uint64_t next = byte();
    value |= (next & 0x7f) << shift;
    if (next < 0x80) return value;
  }
  throw Error::corrupt("A stored number is too long.");
}

std::uint64_t ByteReader::fixed64() {
  std::uint64_t value = 0;
  for (const char next : bytes(8)) value = value << 8 | static_cast<std::uint8_t>(next);
  return value;
}

void ByteReader::throw_ended_early() {
  throw Error::corrupt("A stored record ends early.");
}

}  // namespace sectional
