#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/replicator/peer_session.hpp"
#include "server/replicator/spec.hpp"

namespace sectional::replicator {

/// Some revisions of one document.
struct Leaves {
  std::string id;
  std::vector<std::string> revisions;
  /// For revisions that the target lacks: those of its own that they may descend from.
  std::vector<std::string> ancestors;
};

struct ChangesPage {
  std::vector<Leaves> changes;
  std::string last_seq;
  std::optional<std::int64_t> pending;
};

struct PeerInfo {
  bool partitioned = false;
  /// It changes when the database is deleted and made again, on servers that tell.
  std::string instance;
};

/// How one request for a batch went. After any outcome but `done`, smaller batches may fare better.
enum class BatchOutcome { done, too_large, refused };

struct Refusal {
  std::string id;
  std::string reason;
};

template <class Item>
struct BatchReply {
  BatchOutcome outcome = BatchOutcome::done;
  std::vector<Item> items;
  /// Why it is not `done`.
  std::string reason;
};

/// The requests of CouchDB's replication protocol, to one endpoint. Documents are JSON with `_revisions`.
/// Every method blocks, and throws `Stopped`, or an `Error` that holds no credentials. One thread uses it.
class Peer {
 public:
  Peer(const Endpoint& endpoint, HttpClient::Options options, std::uint64_t retries, const std::stop_token& stop)
      : endpoint_(endpoint), session_(endpoint, std::move(options), retries, stop) {}

  const Endpoint& endpoint() const { return endpoint_; }

  /// Nothing if there is no such database.
  std::optional<PeerInfo> info();
  void create(const Parameters& parameters);
  /// Nothing if it is missing or the login may not read it.
  std::optional<std::string> design_document(std::string_view name);

  std::optional<std::string> read_local(const std::string& name);
  void write_local(const std::string& name, std::string_view document);
  void ensure_full_commit();

  /// `parameters` are those of `_changes`.
  ChangesPage changes(const Parameters& parameters, std::string_view body);
  /// Those of `offered` that it lacks.
  BatchReply<Leaves> missing(std::span<const Leaves> offered);

  /// The documents, with stubs for their attachments. It leaves out all of an id's revisions if one of them fails.
  BatchReply<std::string> read_batch(std::span<const Leaves> wanted, std::size_t max_bytes);
  /// The same without `_bulk_get`: the leaves that descend from one revision.
  BatchReply<std::string> read_one(const std::string& id, const std::string& revision);
  BatchReply<Refusal> write_batch(std::span<const std::string> documents);

  /// Fills `spool` with a revision and the attachments that it has gained since `ancestors`, as the peer sends them.
  /// Returns their media type, or nothing if the revision is gone.
  std::optional<std::string> download(const std::string& id, const std::string& revision,
                                      std::span<const std::string> ancestors, Spool& spool);
  /// Stores what `download` gave. Returns why it was refused, if it was.
  std::optional<std::string> upload(const std::string& id, const std::string& media_type, const Spool& spool);

 private:
  std::string document_path(std::string_view id) const;
  /// Throws unless the reply is a success that holds JSON.
  std::string json_of(const HttpRequest& request, HttpReply reply) const;
  /// Throws if the login may write nothing at all, which would otherwise pass for a refusal of each document.
  void require_right_to_write();
  Error malformed(std::string_view route) const;
  template <class Item>
  std::optional<BatchReply<Item>> batch_failure(const HttpRequest& request, const HttpReply& reply) const;

  const Endpoint& endpoint_;
  PeerSession session_;
};

}  // namespace sectional::replicator
