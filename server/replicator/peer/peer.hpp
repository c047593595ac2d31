#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/replication_spec/spec.hpp"
#include "server/replicator/peer/peer_session.hpp"
#include "server/replicator/peer/refusal.hpp"

namespace sectional::replicator {

class RevisionDownload;

/// Some revisions of one document.
struct Leaves {
  std::string id;
  std::vector<std::string> revisions;
  /// In a result of `Peer::missing`: the target's revisions that the missing ones may descend from.
  std::vector<std::string> ancestors;
};

struct ChangesPage {
  std::vector<Leaves> changes;
  std::string last_seq;
  std::optional<std::int64_t> pending;
};

struct PeerInfo {
  bool partitioned = false;
  /// The `instance_start_time`. On servers that set it, it changes when the database is deleted and created again.
  std::string instance;
};

/// The requests of CouchDB's replication protocol, to one endpoint. Documents are JSON with `_revisions`.
/// A proxy may answer in the peer's place, so an answer counts only if it is CouchDB's answer to that very request.
/// Every method blocks, and throws `Stopped`, or an `Error` that holds no credentials. One thread uses it.
class Peer {
 public:
  Peer(const Endpoint& endpoint, PeerSession::Options options, const std::stop_token& stop)
      : endpoint_(endpoint), session_(endpoint, std::move(options), stop) {}

  const Endpoint& endpoint() const { return endpoint_; }

  /// Nothing if there is no such database.
  std::optional<PeerInfo> info();
  void create(const Parameters& parameters);
  /// The design document's JSON, or nothing if it is missing or the login may not read it.
  std::optional<std::string> design_document(std::string_view name);

  std::optional<std::string> read_local(const std::string& name);
  void write_local(const std::string& name, std::string_view document);
  void ensure_full_commit();

  /// `parameters` are those of `_changes`.
  ChangesPage changes(const Parameters& parameters, std::string_view body);
  /// The revisions of `offered` that the peer lacks. Nothing if it refuses a request with these ids together.
  std::optional<std::vector<Leaves>> missing(std::span<const Leaves> offered);

  /// The leaves that descend from `wanted`, with stubs for their attachments. Any may be left out, and all are if the
  /// peer has no `_bulk_get`. Nothing if they take more than `max_bytes`.
  std::optional<std::vector<std::string>> read_batch(std::span<const Leaves> wanted, std::size_t max_bytes);
  /// The leaves that descend from one revision, read without `_bulk_get`. The list is empty only if the peer says that
  /// the revision is gone. Nothing if they take more than `max_bytes`.
  std::optional<std::vector<std::string>> read_one(const std::string& id, const std::string& revision,
                                                   std::size_t max_bytes);
  /// Stores the documents, and returns the refusal of each that was not stored. Nothing if the peer refuses a batch of
  /// several as a whole.
  std::optional<std::vector<Refusal>> write_batch(std::span<const std::string> documents);

  /// Fetches a revision and the attachments that it has gained since `ancestors`. For a 404 it returns the error,
  /// since only the caller can find out whether the revision is really gone. Throws `AttachmentTooLarge`.
  [[nodiscard]] std::optional<Error> download(RevisionDownload& download, std::span<const std::string> ancestors);
  /// Stores what `download` fetched as the document `id`, or returns why not.
  [[nodiscard]] std::optional<Refusal> upload(const RevisionDownload& download, const std::string& id);

 private:
  std::string document_path(std::string_view id) const;
  /// Throws unless the reply is a success that holds JSON.
  std::string json_of(const HttpRequest& request, HttpReply reply) const;
  /// The JSON at `target`, or nothing if the answer has one of these statuses.
  std::optional<std::string> get(std::string target, std::initializer_list<int> absent_statuses);
  Error malformed(std::string_view route) const;

  std::optional<Refusal> refusal_in(JsonView answer, const std::string& id) const;
  std::optional<Refusal> refusal_in(const HttpReply& reply, const std::string& id) const;
  std::vector<Refusal> refusals_in(const HttpRequest& request, HttpReply reply,
                                   std::span<const std::string> documents) const;
  HttpReply send_one_document(const HttpRequest& request);
  void require_working_writes();
  void require_slashes_kept(const std::string& id);

  const Endpoint& endpoint_;
  PeerSession session_;
};

}  // namespace sectional::replicator
