#include "server/peers/pages.hpp"

#include "server/peers/protocol_wire.hpp"

namespace sectional::cluster {
namespace {

constexpr std::uint64_t kMostItems = 4096;
constexpr std::uint64_t kGrowth = 4;

class Pages {
 public:
  explicit Pages(PageSource source) : source_(std::move(source)) {}

  /// At the next item, or null at the end. What was read before is gone.
  ByteReader* next() {
    source_.budget.spend();
    while (items_.done()) {
      if (page_.stream == 0) return nullptr;
      source_.size.items = std::min(kGrowth * source_.size.items, kMostItems);
      page_ = source_.next({page_.stream, source_.size});
      items_ = ByteReader(page_.items);
    }
    return &items_;
  }

  void want_documents() { source_.size.with_documents = true; }

 private:
  PageSource source_;
  Page page_ = std::move(source_.first);
  ByteReader items_{page_.items};
};

/// A row is its range, its four texts, and the sized form of its optional document, or nothing if that was not sent.
class PagedRows final : public RowStream {
 public:
  PagedRows(PageSource source, std::function<std::optional<Document>(std::string_view)> fetch)
      : pages_(std::move(source)), fetch_(std::move(fetch)) {}

  const Row* next() override {
    auto* in = pages_.next();
    if (in == nullptr) return nullptr;
    row_ = {in->varint(), in->sized(), in->sized(), JsonView(in->sized()), JsonView(in->sized())};
    document_ = in->sized();
    return &row_;
  }

  std::optional<Document> document() override {
    if (!document_.empty()) return wire::decode<std::optional<Document>>(document_);
    pages_.want_documents();
    return fetch_(row_.id);
  }

 private:
  Pages pages_;
  std::function<std::optional<Document>(std::string_view)> fetch_;
  Row row_;
  std::string_view document_;
};

class PagedGroups final : public GroupStream {
 public:
  explicit PagedGroups(PageSource source) : pages_(std::move(source)) {}

  const Group* next() override {
    auto* in = pages_.next();
    return in == nullptr ? nullptr : &(group_ = wire::take<Group>(*in));
  }

 private:
  Pages pages_;
  Group group_;
};

/// A mutation follows its position, which a snapshot leaves at 0.
class PagedMutations final : public LogStream {
 public:
  explicit PagedMutations(PageSource source) : pages_(std::move(source)) {}

  std::optional<Mutation> next() override {
    auto* in = pages_.next();
    if (in == nullptr) return std::nullopt;
    position_ = in->varint();
    return wire::take<Mutation>(*in);
  }
  std::uint64_t position() const override { return position_; }

 private:
  Pages pages_;
  std::uint64_t position_ = 0;
};

template <class Stream>
ItemWriter mutation_writer(std::shared_ptr<Stream> stream) {
  return [stream](std::string& items, bool /*with_document*/) {
    const auto mutation = stream->next();
    if (!mutation) return false;
    std::uint64_t position = 0;
    if constexpr (std::is_same_v<Stream, LogStream>) position = stream->position();
    put_varint(items, position);
    wire::put(items, *mutation);
    return true;
  };
}

}  // namespace

ItemWriter item_writer(std::unique_ptr<RowStream> rows) {
  return [stream = std::shared_ptr(std::move(rows))](std::string& items, bool with_document) {
    const auto* row = stream->next();
    if (row == nullptr) return false;
    put_varint(items, row->range);
    for (const auto text : {row->position, row->id, row->key.text(), row->value.text()}) put_sized(items, text);
    put_sized(items, with_document ? wire::encode(stream->document()) : "");
    return true;
  };
}

ItemWriter item_writer(std::unique_ptr<GroupStream> groups) {
  return [stream = std::shared_ptr(std::move(groups))](std::string& items, bool /*with_document*/) {
    const auto* group = stream->next();
    if (group != nullptr) wire::put(items, *group);
    return group != nullptr;
  };
}

ItemWriter item_writer(std::unique_ptr<MutationStream> mutations) {
  return mutation_writer<MutationStream>(std::move(mutations));
}

ItemWriter item_writer(std::unique_ptr<LogStream> log) {
  return mutation_writer<LogStream>(std::move(log));
}

std::unique_ptr<RowStream> paged_rows(PageSource source,
                                      std::function<std::optional<Document>(std::string_view id)> document) {
  return std::make_unique<PagedRows>(std::move(source), std::move(document));
}

std::unique_ptr<GroupStream> paged_groups(PageSource source) {
  return std::make_unique<PagedGroups>(std::move(source));
}

std::unique_ptr<MutationStream> paged_mutations(PageSource source) {
  return paged_log(std::move(source));
}

std::unique_ptr<LogStream> paged_log(PageSource source) {
  return std::make_unique<PagedMutations>(std::move(source));
}

}  // namespace sectional::cluster
