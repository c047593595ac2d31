#pragma once

#include "http/request/request.hpp"
#include "query/result_writer.hpp"
#include "query/view/view_query.hpp"
#include "server/read/query_source.hpp"

namespace sectional {

/// The rows that a route lists.
enum class Listing { all_docs, design_docs, local_docs, view };

/// Opens queries on the rows that a request's route names. A view keeps the definition that it had when this object was
/// made. The request and the source must outlive this object and the writers that it opens.
class ViewRoute {
 public:
  ViewRoute(const Request& request, Listing listing, QuerySource& source);

  /// Opens a query in the source's scope. In a partition, the row limit applies. Throws a 400 or `not_found`.
  std::unique_ptr<ResultWriter> open(ViewQuery query) const;

 private:
  std::unique_ptr<ResultWriter> open_rows(ViewQuery query) const;

  const Request& request_;
  Listing listing_;
  QuerySource& source_;
  /// The design documents at construction. Null unless the listing is a view.
  std::shared_ptr<const DesignSet> designs_;
};

/// The answer of `/queries`. `queries` is an array of objects of options, which override those of the query string.
std::unique_ptr<ResultWriter> open_many_queries(const Request& request, Listing listing, QuerySource& source,
                                                JsonView queries);

}  // namespace sectional
