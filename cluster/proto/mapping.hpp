#pragma once

#include <boost/pfr/tuple_size.hpp>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/seq/for_each_i.hpp>
#include <boost/preprocessor/seq/size.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <google/protobuf/arena.h>
#include <google/protobuf/io/coded_stream.h>

#include <climits>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "base/time_source.hpp"

// Converts between the server's own structs and the messages that protoc generates, so that no other code sees those.
// A `PROTO_` macro below pairs a type with a message by the names of their members. The build fails if a struct has a
// member that its macro leaves out, or one that its message lacks.

namespace sectional::proto {

/// How `T` is converted. The macros specialise it. A class with private members instead gets `unwrap` and `wrap`,
/// which turn it into a type that has a mapping, and back.
template <class T>
struct Mapping;

/// The accessors that protoc gives one field of a message. Each is instantiated only if the field's type calls for it.
template <class Mutable, class Set, class Get, class Has>
struct Field {
  Mutable mutable_in;
  Set set;
  Get get;
  Has has;
};

#define PROTO_FIELD(name)                                                                                      \
  ::sectional::proto::Field {                                                                                  \
    [](auto& m) { return m.mutable_##name(); }, [](auto& m, auto x) { m.set_##name(x); },                      \
        [](const auto& m) -> decltype(auto) { return m.name(); }, [](const auto& m) { return m.has_##name(); } \
  }

template <class T>
concept Nullable = requires(T value) { *value, static_cast<bool>(value); };
template <class T>
concept Text = std::same_as<std::remove_const_t<T>, std::string>;
template <class T>
concept List = requires(T value) { value.begin(); } && !Text<T>;
template <class T>
concept Wrapped = requires(T value) { Mapping<std::remove_const_t<T>>::unwrap(value); };

inline Error undecodable(const std::string& fault) {
  return Error::corrupt("A record or a message of the cluster " + fault + ". It may be of a later version.");
}

/// Throws `data_corruption` for a number that `T` does not have.
template <class T, class Number>
T read_number(Number number) {
  if constexpr (requires { Mapping<T>::kCount; }) {
    if (number < 0 || number >= Mapping<T>::kCount) throw undecodable("has an unknown code");
  }
  const auto value = static_cast<T>(number);
  if constexpr (!std::is_floating_point_v<T>) {
    if (static_cast<Number>(value) != number) throw undecodable("has a number out of range");
  }
  return value;
}

/// `write` moves strings out of a value that is not const, and `read` moves them out of the message.
template <class T, class Message>
void write(T& value, Message& message);
template <class T, class Message>
T read(Message& message);

/// Marks the field as present, even if the value is empty.
template <class T, class Message>
void write_present(T& value, Message& message, auto field) {
  if constexpr (std::is_scalar_v<T>) {
    field.set(message, static_cast<decltype(field.get(message))>(value));
  } else if constexpr (std::same_as<std::remove_const_t<T>, WallTime>) {
    field.set(message, value.time_since_epoch().count());
  } else {
    proto::write(value, *field.mutable_in(message));
  }
}

template <class T, class Message>
void write_field(T& value, Message& message, auto field) {
  if constexpr (Nullable<T>) {
    if (value) write_present(*value, message, field);
  } else if constexpr (Text<T>) {
    if (!value.empty()) write_present(value, message, field);
  } else {
    write_present(value, message, field);
  }
}

template <class T, class Message>
T read_field(Message& message, auto field) {
  if constexpr (Nullable<T>) {
    using Value = std::remove_cvref_t<decltype(*std::declval<T>())>;
    if (!field.has(message)) return {};
    if constexpr (requires { typename T::element_type; }) {
      return std::make_shared<Value>(read_field<Value>(message, field));
    } else {
      return read_field<Value>(message, field);
    }
  } else if constexpr (std::is_scalar_v<T>) {
    return read_number<T>(field.get(message));
  } else if constexpr (std::same_as<T, WallTime>) {
    return wall_time(field.get(message));
  } else {
    if constexpr (Text<T>) {
      if (field.get(message).empty()) return {};
    }
    return proto::read<T>(*field.mutable_in(message));
  }
}

/// A map is a repeated message of these two fields. In a `oneof`, a list or an optional value is wrapped in `value`.
inline constexpr auto kKey = PROTO_FIELD(key);
inline constexpr auto kValue = PROTO_FIELD(value);

template <class T, class Message>
void write(T& value, Message& message) {
  using Plain = std::remove_const_t<T>;
  if constexpr (Text<T>) {
    message = std::move(value);
  } else if constexpr (Wrapped<T>) {
    auto&& unwrapped = Mapping<Plain>::unwrap(value);
    proto::write(unwrapped, message);
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (auto& [key, item] : value) {
      auto& entry = *message.Add();
      write_field(key, entry, kKey);
      write_field(item, entry, kValue);
    }
  } else if constexpr (List<T>) {
    for (auto& item : value) {
      if constexpr (std::is_scalar_v<typename T::value_type>) {
        message.Add(static_cast<typename Message::value_type>(item));
      } else {
        proto::write(item, *message.Add());
      }
    }
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    Mapping<Plain>::for_each_alternative([&]<std::size_t kIndex>(auto field) {
      auto* held = std::get_if<kIndex>(&value);
      if (held == nullptr) return;
      using Held = std::remove_pointer_t<decltype(held)>;
      if constexpr (Nullable<Held> || List<Held>) {
        write_field(*held, *field.mutable_in(message), kValue);
      } else {
        write_present(*held, message, field);
      }
    });
  } else if constexpr (!std::is_empty_v<T>) {
    Mapping<Plain>::for_each_member(value, [&](auto& member, auto field) { write_field(member, message, field); });
  }
}

template <class T, class Message>
T read(Message& message) {
  if constexpr (Text<T>) {
    return std::move(message);
  } else if constexpr (Wrapped<T>) {
    using Unwrapped = std::remove_cvref_t<decltype(Mapping<T>::unwrap(std::declval<T&>()))>;
    return Mapping<T>::wrap(proto::read<Unwrapped>(message));
  } else if constexpr (requires { typename T::mapped_type; }) {
    T map;
    for (auto& entry : message) {
      map.emplace(read_field<typename T::key_type>(entry, kKey), read_field<typename T::mapped_type>(entry, kValue));
    }
    return map;
  } else if constexpr (List<T>) {
    T list;
    list.reserve(static_cast<std::size_t>(message.size()));
    for (auto& item : message) {
      if constexpr (std::is_scalar_v<typename T::value_type>) {
        list.push_back(read_number<typename T::value_type>(item));
      } else {
        list.push_back(proto::read<typename T::value_type>(item));
      }
    }
    return list;
  } else if constexpr (requires(T value) { value.valueless_by_exception(); }) {
    std::optional<T> variant;
    Mapping<T>::for_each_alternative([&]<std::size_t kIndex>(auto field) {
      using Held = std::variant_alternative_t<kIndex, T>;
      if (!field.has(message)) return;
      if constexpr (Nullable<Held> || List<Held>) {
        variant.emplace(std::in_place_index<kIndex>, read_field<Held>(*field.mutable_in(message), kValue));
      } else {
        variant.emplace(std::in_place_index<kIndex>, read_field<Held>(message, field));
      }
    });
    if (!variant) throw undecodable("is of an unknown kind");
    return std::move(*variant);
  } else {
    T value{};
    if constexpr (!std::is_empty_v<T>) {
      Mapping<T>::for_each_member(
          value, [&]<class Member>(Member& member, auto field) { member = read_field<Member>(message, field); });
    }
    return value;
  }
}

/// A generated message on an arena whose first block is on the stack, so that a small one allocates little.
template <class Message>
struct Scratch {
  alignas(std::max_align_t) char block[2048];
  google::protobuf::Arena arena{block, sizeof block};
  Message& message = *google::protobuf::Arena::CreateMessage<Message>(&arena);

  /// Appends the encoded message. Throws `too_large` if it passes protobuf's limit of 2 GiB.
  void append_to(std::string& out) const {
    if (message.AppendToString(&out)) return;
    throw Error::too_large("This is too large to pass between the nodes of a cluster.");
  }
};

/// Appends a type that `PROTO_STRUCT` has mapped. The strings of an rvalue are moved.
template <class T>
void append(std::string& out, T&& value) {
  Scratch<typename Mapping<std::remove_cvref_t<T>>::Message> scratch;
  if constexpr (std::is_lvalue_reference_v<T>) {
    proto::write(std::as_const(value), scratch.message);
  } else {
    proto::write(value, scratch.message);
  }
  scratch.append_to(out);
}

/// Throws `Error` for bytes that are not such a message. Fields that this version does not know are ignored.
template <class T>
T decode(std::string_view bytes) {
  // Each level of a search query nests three messages, and a query from Mango may be as deep as JSON allows.
  constexpr int kMaxDepth = 2048;
  if (bytes.size() > INT_MAX) throw undecodable("is too long");
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                            static_cast<int>(bytes.size()));
  in.SetRecursionLimit(kMaxDepth);
  Scratch<typename Mapping<T>::Message> scratch;
  if (!scratch.message.ParseFromCodedStream(&in) || !in.ConsumedEntireMessage()) throw undecodable("is malformed");
  return proto::read<T>(scratch.message);
}

}  // namespace sectional::proto

#define PROTO_EACH(macro, data, ...) BOOST_PP_SEQ_FOR_EACH(macro, data, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))
#define PROTO_COUNT(...) BOOST_PP_SEQ_SIZE(BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))
#define PROTO_VISIT_MEMBER(r, data, name) visit(object.name, PROTO_FIELD(name));
#define PROTO_VISIT_ALTERNATIVE(r, data, index, name) visit.template operator()<index>(PROTO_FIELD(name));
#define PROTO_CHECK_ENUMERATOR(r, Scope, name) static_assert(static_cast<int>(Enum::name) == Scope::name);

/// Maps a struct to the message `pb::Name`, given all its members.
#define PROTO_STRUCT(Type, Name, ...)                                                                   \
  template <>                                                                                           \
  struct Mapping<Type> {                                                                                \
    using Message = pb::Name;                                                                           \
    static_assert(boost::pfr::tuple_size_v<Type> == PROTO_COUNT(__VA_ARGS__), "A member is left out."); \
    static void for_each_member(auto& object, auto visit) {                                             \
      PROTO_EACH(PROTO_VISIT_MEMBER, , __VA_ARGS__)                                                     \
    }                                                                                                   \
  }

/// Maps a variant to a message that is one `oneof`, given the field for each alternative in order.
#define PROTO_VARIANT(Type, ...)                                                                         \
  template <>                                                                                            \
  struct Mapping<Type> {                                                                                 \
    static_assert(std::variant_size_v<Type> == PROTO_COUNT(__VA_ARGS__), "An alternative is left out."); \
    static void for_each_alternative(auto visit) {                                                       \
      BOOST_PP_SEQ_FOR_EACH_I(PROTO_VISIT_ALTERNATIVE, , BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))          \
    }                                                                                                    \
  }

/// Asserts that an enum's numbers equal those of the same names in `Scope`, given all its enumerators.
#define PROTO_ENUM(Type, Scope, ...)                        \
  template <>                                               \
  struct Mapping<Type> {                                    \
    using Enum = Type;                                      \
    static constexpr int kCount = PROTO_COUNT(__VA_ARGS__); \
    PROTO_EACH(PROTO_CHECK_ENUMERATOR, Scope, __VA_ARGS__)  \
  }
