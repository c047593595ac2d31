#pragma once

#include "server/peers/protocol.hpp"

// A stream crosses the network as pages of items. Each kind of item is written and read here.

namespace sectional::cluster {

/// Adds a stream's next item to a page, and returns the item's rough size in bytes, or nothing at the stream's end.
using ItemWriter = std::function<std::optional<std::size_t>(Page& page, bool with_document)>;

ItemWriter item_writer(std::unique_ptr<RowStream> rows);
ItemWriter item_writer(std::unique_ptr<GroupStream> groups);
ItemWriter item_writer(std::unique_ptr<MutationStream> mutations);

/// Fetches a stream's next page from the node that serves it.
using NextPage = std::function<Page(const read::NextPage&)>;

struct PageSource {
  Page first;
  /// The size that was requested for the first page. Later pages are larger.
  PageSize size;
  NextPage next;
  Budget& budget;
};

/// `document` fetches the document of a row that came without it.
std::unique_ptr<RowStream> paged_rows(PageSource source,
                                      std::function<std::optional<Document>(std::string_view id)> document);
std::unique_ptr<GroupStream> paged_groups(PageSource source);
std::unique_ptr<MutationStream> paged_mutations(PageSource source);

}  // namespace sectional::cluster
