#include "base/text.hpp"

#include <openssl/evp.h>
#include <unicode/unistr.h>

#include <algorithm>

namespace sectional {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";

int hex_value(char digit) {
  if (digit >= '0' && digit <= '9') return digit - '0';
  return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

unsigned char* bytes_of(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (auto& next : out) next = next >= 'A' && next <= 'Z' ? static_cast<char>(next - 'A' + 'a') : next;
  return out;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string excerpt(std::string_view text, std::size_t max_bytes) {
  const auto head = text.substr(0, max_bytes);
  std::string out;
  icu::UnicodeString::fromUTF8({head.data(), static_cast<int>(head.size())}).toUTF8String(out);
  std::ranges::replace_if(out, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, '?');
  if (head.size() < text.size()) out += "...";
  return out;
}

void put_hex(std::string& out, std::string_view bytes) {
  const auto start = out.size();
  out.resize(start + 2 * bytes.size());
  for (char* at = &out[start]; const unsigned char byte : bytes) {
    *at++ = kHexDigits[byte >> 4];
    *at++ = kHexDigits[byte & 15];
  }
}

std::string to_hex(std::string_view bytes) {
  std::string out;
  put_hex(out, bytes);
  return out;
}

std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string out(text.size() / 2, '\0');
  for (std::size_t i = 0; i < out.size(); ++i) {
    const int high = hex_value(text[2 * i]);
    const int low = hex_value(text[2 * i + 1]);
    if (high < 0 || low < 0) return std::nullopt;
    out[i] = static_cast<char>(high << 4 | low);
  }
  return out;
}

std::string to_base64(std::string_view bytes) {
  std::string out((bytes.size() + 2) / 3 * 4 + 1, '\0');
  EVP_EncodeBlock(bytes_of(out), reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  out.pop_back();
  return out;
}

std::string to_base64url(std::string_view bytes) {
  auto out = to_base64(bytes);
  out.resize((bytes.size() * 4 + 2) / 3);
  std::ranges::replace(out, '+', '-');
  std::ranges::replace(out, '/', '_');
  return out;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string padded(text.substr(0, text.find_last_not_of('=') + 1));
  if (padded.size() % 4 == 1 || padded.find_first_of("= \t\r\n") != std::string::npos) return std::nullopt;
  const auto size = padded.size() * 3 / 4;
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  padded.resize((padded.size() + 3) / 4 * 4, '=');
  std::string out(padded.size(), '\0');
  if (EVP_DecodeBlock(bytes_of(out), bytes_of(padded), static_cast<int>(padded.size())) < 0) return std::nullopt;
  out.resize(size);
  return out;
}

}  // namespace sectional
