#include "query/search/index/row_summary.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/json/json_writer.hpp"
#include "query/search/index/rows.hpp"

namespace sectional::search {
namespace {

class RowSummaryReducer final : public Reducer {
 public:
  std::string reduce(std::span<const IndexRow> rows, Budget& /*budget*/) const override {
    RowSummary summary;
    for (const auto& row : rows) {
      if (row.key.starts_with(static_cast<char>(RowKind::term))) {
        const auto posting = Posting::decode(row.value);
        summary.boost = std::max(summary.boost, posting.boost);
        summary.add(Impact{posting.frequency, posting.field_length});
      } else {
        const auto length = ByteReader(row.value).varint();
        summary.documents += length > 0 ? 1 : 0;
        summary.length += length;
      }
    }
    return summary.encode();
  }

  std::string rereduce(std::span<const std::string> partials, Budget& /*budget*/) const override {
    RowSummary summary;
    for (const auto& partial : partials) summary.add(partial);
    return summary.encode();
  }

  std::string finish(std::string_view partial) const override {
    RowSummary summary;
    summary.add(partial);
    return json_object([&](JsonWriter& json) {
      json.member("documents", summary.documents).member("length", summary.length).member("boost", summary.boost);
      json.key("impacts").begin_array();
      for (const auto& impact : summary.impacts) json.value(impact.frequency).value(impact.field_length);
      json.end_array();
    });
  }

  bool is_exact() const override { return true; }
};

}  // namespace

void RowSummary::add(std::string_view reduction) {
  if (reduction.empty()) return;
  ByteReader reader(reduction);
  documents += reader.varint();
  length += reader.varint();
  boost = std::max(boost, decode_number(reader.sized()));
  while (!reader.done()) add(Impact{reader.varint(), reader.varint()});
}

void RowSummary::add(Impact impact) {
  const auto beats = [](const Impact& a, const Impact& b) {
    return a.frequency >= b.frequency && a.field_length <= b.field_length;
  };
  if (std::ranges::any_of(impacts, [&](const Impact& kept) { return beats(kept, impact); })) return;
  std::erase_if(impacts, [&](const Impact& kept) { return beats(impact, kept); });
  impacts.insert(std::ranges::lower_bound(impacts, impact.field_length, {}, &Impact::field_length), impact);
}

std::string RowSummary::encode() const {
  std::string reduction;
  put_varint(reduction, documents);
  put_varint(reduction, length);
  put_sized(reduction, encode_number(boost));
  for (const auto& impact : impacts) {
    put_varint(reduction, impact.frequency);
    put_varint(reduction, impact.field_length);
  }
  return reduction;
}

const Reducer& row_summary_reducer() {
  static const RowSummaryReducer reducer;
  return reducer;
}

}  // namespace sectional::search
