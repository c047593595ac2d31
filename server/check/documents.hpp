#pragma once

#include <functional>
#include <string>

#include "model/routing.hpp"
#include "query/design/design_set.hpp"
#include "storage/shard/shard_store.hpp"

namespace sectional {

using ReportProblem = std::function<void(const std::string& message)>;

/// Verifies what nothing can rebuild: that each document decodes, belongs in `range`, and has the body of every leaf
/// and the bytes of every attachment, and that no body or chunk is without an owner. Returns the number of documents.
std::uint64_t check_documents(const ShardStore& store, HashRange range, const ReportProblem& report_problem);

/// Adds a design document, unless a server would ignore it as malformed.
void add_design_document(const std::string& id, std::string body, const DesignContext& context, DesignSet& designs);
/// Adds each of the shard's live design documents, except the malformed ones.
void add_design_documents(const ShardStore& store, const DesignContext& context, DesignSet& designs);

}  // namespace sectional
