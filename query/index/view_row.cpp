#include "query/index/view_row.hpp"

#include "base/bytes.hpp"

namespace sectional {

ViewRow ViewRow::decode(std::string_view stored_value) {
  ByteReader reader(stored_value);
  const auto id = reader.sized();
  const JsonView key(reader.sized());
  return {id, key, JsonView(reader.rest())};
}

std::string_view ViewRow::collated_part(std::string_view row_key, std::string_view id) {
  std::string ordered_id;
  put_ordered(ordered_id, id);
  return row_key.substr(0, row_key.size() - ordered_id.size());
}

IndexRow ViewRow::encode(std::string collated, std::uint64_t repeat) const {
  IndexRow row{std::move(collated), {}};
  put_ordered(row.key, id);
  if (repeat > 0) put_fixed64(row.key, repeat);
  row.value.reserve(id.size() + key.text().size() + value.text().size() + 4);
  put_sized(row.value, id);
  put_sized(row.value, key.text());
  row.value += value.text();
  return row;
}

}  // namespace sectional
