#include "base/bytes.hpp"
#include "query/reduce/builtin.hpp"

namespace sectional {
namespace {

/// A partial reduction is a varint.
class CountReducer final : public Reducer {
 public:
  std::string reduce(std::span<const IndexRow> rows, Budget& /*budget*/) const override { return encode(rows.size()); }

  std::string rereduce(std::span<const std::string> partials, Budget& budget) const override {
    budget.spend(1 + partials.size() / 64);
    std::uint64_t count = 0;
    for (const auto& partial : partials) count += ByteReader(partial).varint();
    return encode(count);
  }

  std::string finish(std::string_view partial) const override { return std::to_string(ByteReader(partial).varint()); }

 private:
  static std::string encode(std::uint64_t count) {
    std::string partial;
    put_varint(partial, count);
    return partial;
  }
};

}  // namespace

std::unique_ptr<const Reducer> make_count_reducer() {
  return std::make_unique<CountReducer>();
}

}  // namespace sectional
