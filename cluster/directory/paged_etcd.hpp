#pragma once

#include <memory>
#include <mutex>

#include "cluster/directory/etcd.hpp"

namespace sectional::cluster {

/// Stores the entry of a database with many shards as several keys, so that a change of one shard sends only its page
/// to etcd and to the other nodes. Its callers see one key.
///
/// That key is written in every change, and holds the byte 3 and the number of pages in decimal. Page n is under
/// `pages/{n}/` and the same key. Joined, the pages are the record. One thread at a time calls `list` and `watch`.
class PagedEtcd final : public Etcd {
 public:
  explicit PagedEtcd(std::unique_ptr<Etcd> etcd) : etcd_(std::move(etcd)) {}

  Listing list(EtcdRevision& revision) override;
  /// It must continue from the last `list`.
  void watch(EtcdRevision after, const std::stop_token& stop, const std::function<void(Listing)>& on_changes) override;
  /// The puts must fit one transaction: see `into_transactions`.
  Outcome commit(const Transaction& transaction) override;

  /// The key must not be a database's.
  EtcdValue get(const std::string& key) override { return etcd_->get(key); }
  EtcdLease grant(std::chrono::seconds life) override { return etcd_->grant(life); }
  bool keep_alive(EtcdLease lease) override { return etcd_->keep_alive(lease); }
  void revoke(EtcdLease lease) override { etcd_->revoke(lease); }
  void compact(EtcdRevision before) override { etcd_->compact(before); }
  bool is_full() override { return etcd_->is_full(); }

 private:
  struct Paged {
    /// The revision of the entry's own key when it had these pages.
    EtcdRevision revision = 0;
    std::map<std::size_t, std::string> pages;
  };

  // These two need `mutex_` held.

  Listing join_pages(Listing changes);
  void split(const Put& put, std::vector<Put>& puts, std::vector<Put>& erasures) const;

  const std::unique_ptr<Etcd> etcd_;
  std::mutex mutex_;
  /// The pages that etcd has, by the keys of their entries.
  std::map<std::string, Paged> known_;
};

/// Groups puts, in their order, so that etcd takes each group as one transaction even after entries have been split.
std::vector<std::vector<Put>> into_transactions(std::vector<Put> puts);

}  // namespace sectional::cluster
