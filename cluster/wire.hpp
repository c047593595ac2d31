#pragma once

#include <boost/pfr/core.hpp>

#include <bit>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/bytes.hpp"
#include "base/error.hpp"

/// The binary form of what nodes say to each other and keep in etcd. A struct is its members in order. A number is a
/// varint, text is sized, a list starts with its length, an optional value with a flag, and a variant with its index.
/// So the order of a struct's members is part of the format.
namespace sectional::wire {

template <class T>
struct Codec;

template <class T>
void put(std::string& out, const T& value) {
  Codec<T>::put(out, value);
}

template <class T>
T take(ByteReader& in) {
  return Codec<T>::take(in);
}

template <class T>
std::string encode(const T& value) {
  std::string out;
  put(out, value);
  return out;
}

/// Throws `data_corruption`.
template <class T>
T decode(std::string_view bytes) {
  ByteReader in(bytes);
  auto value = take<T>(in);
  if (!in.done()) throw Error::corrupt("A record is longer than its kind.");
  return value;
}

template <class T>
struct Codec {
  static void put(std::string& out, const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      put_fixed64(out, std::bit_cast<std::uint64_t>(value));
    } else if constexpr (std::is_scalar_v<T>) {
      put_varint(out, static_cast<std::uint64_t>(value));
    } else if constexpr (!std::is_empty_v<T>) {
      boost::pfr::for_each_field(value, [&](const auto& field) { wire::put(out, field); });
    }
  }

  static T take(ByteReader& in) {
    T value{};
    if constexpr (std::is_floating_point_v<T>) {
      value = std::bit_cast<T>(in.fixed64());
    } else if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(in.varint());
    } else if constexpr (!std::is_empty_v<T>) {
      boost::pfr::for_each_field(value, [&]<class Field>(Field& field) { field = wire::take<Field>(in); });
    }
    return value;
  }
};

template <>
struct Codec<std::string> {
  static void put(std::string& out, const std::string& text) { put_sized(out, text); }
  static std::string take(ByteReader& in) { return std::string(in.sized()); }
};

template <class T>
struct Codec<std::optional<T>> {
  static void put(std::string& out, const std::optional<T>& value) {
    wire::put(out, value.has_value());
    if (value) wire::put(out, *value);
  }
  static std::optional<T> take(ByteReader& in) {
    return wire::take<bool>(in) ? std::optional<T>(wire::take<T>(in)) : std::nullopt;
  }
};

template <class T>
struct Codec<std::shared_ptr<const T>> {
  static void put(std::string& out, const std::shared_ptr<const T>& value) {
    wire::put(out, value != nullptr);
    if (value) wire::put(out, *value);
  }
  static std::shared_ptr<const T> take(ByteReader& in) {
    return wire::take<bool>(in) ? std::make_shared<const T>(wire::take<T>(in)) : nullptr;
  }
};

template <class T>
struct Codec<std::vector<T>> {
  static void put(std::string& out, const std::vector<T>& items) {
    put_varint(out, items.size());
    for (const auto& item : items) wire::put(out, item);
  }
  static std::vector<T> take(ByteReader& in) {
    std::vector<T> items;
    for (auto count = in.varint(); count > 0; --count) items.push_back(wire::take<T>(in));
    return items;
  }
};

template <class Key, class Value, class Less>
struct Codec<std::map<Key, Value, Less>> {
  static void put(std::string& out, const std::map<Key, Value, Less>& items) {
    put_varint(out, items.size());
    for (const auto& [key, value] : items) {
      wire::put(out, key);
      wire::put(out, value);
    }
  }
  static std::map<Key, Value, Less> take(ByteReader& in) {
    std::map<Key, Value, Less> items;
    for (auto count = in.varint(); count > 0; --count) {
      auto key = wire::take<Key>(in);
      items.emplace_hint(items.end(), std::move(key), wire::take<Value>(in));
    }
    return items;
  }
};

template <class... Kinds>
struct Codec<std::variant<Kinds...>> {
  using Variant = std::variant<Kinds...>;

  static void put(std::string& out, const Variant& value) {
    put_varint(out, value.index());
    std::visit([&](const auto& which) { wire::put(out, which); }, value);
  }
  static Variant take(ByteReader& in) {
    using Take = Variant (*)(ByteReader&);
    constexpr Take kTakes[] = {&take_as<Kinds>...};
    const auto index = in.varint();
    if (index >= sizeof...(Kinds)) throw Error::corrupt("A record is of an unknown kind.");
    return kTakes[index](in);
  }

  template <class Kind>
  static Variant take_as(ByteReader& in) {
    return Variant(std::in_place_type<Kind>, wire::take<Kind>(in));
  }
};

}  // namespace sectional::wire
