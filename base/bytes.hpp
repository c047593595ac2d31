#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The primitives of every binary format: stored keys and values, tokens, and messages to child processes.

namespace sectional {

/// Appends seven bits a byte, low bits first (LEB128).
void put_varint(std::string& out, std::uint64_t value);
/// Appends eight bytes, big-endian, so that byte order is numeric order.
void put_fixed64(std::string& out, std::uint64_t value);
/// Appends a varint length and then the bytes.
void put_sized(std::string& out, std::string_view bytes);
/// Appends the bytes with each 00 written as 00 FF, then 00 01. The result sorts as the bytes do, whatever follows it.
void put_ordered(std::string& out, std::string_view bytes);

/// Reads what the `put_` functions wrote. Throws a `data_corruption` error where the bytes don't fit.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::uint8_t byte() { return static_cast<std::uint8_t>(bytes(1)[0]); }
  std::uint64_t varint() { return !done() && (rest_[0] & 0x80) == 0 ? byte() : long_varint(); }
  std::uint64_t fixed64();
  std::string_view bytes(std::uint64_t count) {
    if (count > rest_.size()) throw_ended_early();
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  std::string_view sized() { return bytes(varint()); }

  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

 private:
  std::uint64_t long_varint();
  [[noreturn]] static void throw_ended_early();

  std::string_view rest_;
};

}  // namespace sectional
