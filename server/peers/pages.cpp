#include "server/peers/pages.hpp"

namespace sectional::cluster {
namespace {

constexpr std::uint64_t kMostItems = 4096;
constexpr std::uint64_t kGrowth = 4;

/// Walks one list of a stream's pages, fetching each page when the one before it is used up.
template <class Item>
class Pages {
 public:
  Pages(PageSource source, std::vector<Item> Page::* items) : source_(std::move(source)), items_(items) {}

  /// Returns the next item, or null at the end. The call invalidates the previous item.
  Item* next() {
    source_.budget.spend();
    while (taken_ == (page_.*items_).size()) {
      if (page_.stream == 0) return nullptr;
      if (source_.size.most_items) *source_.size.most_items -= taken_;
      source_.size.items = std::min(kGrowth * source_.size.items, kMostItems);
      page_ = source_.next({page_.stream, source_.size});
      taken_ = 0;
    }
    return &(page_.*items_)[taken_++];
  }

  void want_documents() { source_.size.with_documents = true; }

 private:
  PageSource source_;
  std::vector<Item> Page::* items_;
  Page page_ = std::move(source_.first);
  std::size_t taken_ = 0;
};

class PagedRows final : public RowStream {
 public:
  PagedRows(PageSource source, std::function<std::optional<Document>(std::string_view)> fetch)
      : pages_(std::move(source), &Page::rows), fetch_(std::move(fetch)) {}

  const Row* next() override {
    if ((item_ = pages_.next()) == nullptr) return nullptr;
    row_ = {item_->range, item_->position, item_->id, JsonView(item_->key), JsonView(item_->value)};
    return &row_;
  }

  std::optional<Document> document() override {
    if (item_->is_fetched) return item_->document;
    pages_.want_documents();
    return fetch_(row_.id);
  }

  const Screening* screening() const override { return item_->screening ? &*item_->screening : nullptr; }

 private:
  Pages<PageRow> pages_;
  std::function<std::optional<Document>(std::string_view)> fetch_;
  const PageRow* item_ = nullptr;
  Row row_;
};

class PagedGroups final : public GroupStream {
 public:
  explicit PagedGroups(PageSource source) : pages_(std::move(source), &Page::groups) {}

  const Group* next() override { return pages_.next(); }

 private:
  Pages<Group> pages_;
};

class PagedMutations final : public MutationStream {
 public:
  explicit PagedMutations(PageSource source) : pages_(std::move(source), &Page::mutations) {}

  std::optional<Mutation> next() override {
    auto* item = pages_.next();
    if (item == nullptr) return std::nullopt;
    position_ = item->position;
    return std::move(item->mutation);
  }

  std::uint64_t position() const override { return position_; }

 private:
  Pages<PageMutation> pages_;
  std::uint64_t position_ = 0;
};

}  // namespace

ItemWriter item_writer(std::unique_ptr<RowStream> rows) {
  return [stream = std::shared_ptr(std::move(rows))](Page& page, bool with_document) -> std::optional<std::size_t> {
    const auto* row = stream->next();
    if (row == nullptr) return std::nullopt;
    page.rows.push_back({row->range, std::string(row->position), std::string(row->id), std::string(row->key.text()),
                         std::string(row->value.text()), with_document});
    auto& item = page.rows.back();
    if (const auto* screening = stream->screening())
      return item.position.size() + item.screening.emplace(*screening).match.size();
    if (with_document) item.document = stream->document();
    return item.position.size() + item.id.size() + item.key.size() + item.value.size() +
           (item.document ? item.document->body.size() : 0);
  };
}

ItemWriter item_writer(std::unique_ptr<GroupStream> groups) {
  return
      [stream = std::shared_ptr(std::move(groups))](Page& page, bool /*with_document*/) -> std::optional<std::size_t> {
        const auto* group = stream->next();
        if (group == nullptr) return std::nullopt;
        page.groups.push_back(*group);
        return group->position.size() + group->key.size() + group->summary.reduction.size();
      };
}

ItemWriter item_writer(std::unique_ptr<MutationStream> mutations) {
  return [stream = std::shared_ptr(std::move(mutations))](Page& page,
                                                          bool /*with_document*/) -> std::optional<std::size_t> {
    auto mutation = stream->next();
    if (!mutation) return std::nullopt;
    page.mutations.push_back({stream->position(), std::move(*mutation)});
    return bytes_of(page.mutations.back().mutation);
  };
}

std::unique_ptr<RowStream> paged_rows(PageSource source,
                                      std::function<std::optional<Document>(std::string_view id)> document) {
  return std::make_unique<PagedRows>(std::move(source), std::move(document));
}

std::unique_ptr<GroupStream> paged_groups(PageSource source) {
  return std::make_unique<PagedGroups>(std::move(source));
}

std::unique_ptr<MutationStream> paged_mutations(PageSource source) {
  return std::make_unique<PagedMutations>(std::move(source));
}

}  // namespace sectional::cluster
