#include <catch2/catch.hpp>

#include <random>

#include "storage/shard/keys.hpp"
#include "storage/shard/shard_writer.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sectional {
namespace {

/// One stored document, beside a tree in memory that gets the same changes.
class EditedOften {
 public:
  explicit EditedOften(unsigned seed) : random_(seed) {}

  /// Commits a few changes, mostly edits of the winner. `rare` is the chance in 1,000 of each other kind.
  void commit_some(unsigned rare) {
    Batch batch(engine_);
    ShardWriter writer(store_, batch);
    if (chance(rare)) limit_ = std::array<std::uint64_t, 4>{3, 40, 100, 1000}.at(random_() % 4);
    bool stems = false;
    for (auto count = 1 + random_() % 3; count > 0; --count) {
      if (chance(rare) && model_.leaves().size() > 1) {
        const auto leaf = pick(model_.leaves())->revision;
        writer.apply(Mutation(PurgeMutation{kId, leaf, ++sequence_}));
        model_.purge({leaf});
      } else {
        const auto mutation = next_revision(rare);
        writer.apply(mutation);
        model_.merge(mutation.path, mutation.deleted, 0);
        stems = true;
      }
      if (chance(100)) REQUIRE(paths_of(writer.tree(kId)) == paths_of(model_));
    }
    if (stems) model_.stem(limit_);
    writer.finish();
    batch.commit(Durability::logged);
  }

  bool has_same_tree() { return paths_of(ShardReader(store_, budget_).record(kId).value().tree) == paths_of(model_); }

  /// The bytes of the record, and of all segments.
  std::pair<std::size_t, std::size_t> stored_bytes() {
    Reader reader(engine_, budget_);
    Cursor segments(reader, Family::documents, keys::ancestries(store_.id()));
    std::size_t bytes = 0;
    for (segments.seek(KeyRange::all()); segments.next();) bytes += segments.value().size();
    REQUIRE(ShardReader(store_, budget_).record(kId).value().ancestry.bytes == bytes);
    return {reader.get(Family::documents, keys::documents(store_.id()) + kId).value_or("").size(), bytes};
  }

 private:
  static inline const std::string kId = "d";

  static std::vector<std::vector<std::string>> paths_of(const RevisionTree& tree) {
    std::vector<std::vector<std::string>> paths;
    for (const auto* leaf : tree.leaves()) paths.push_back(tree.path_to(*leaf).hashes);
    return paths;
  }

  bool chance(unsigned in_thousand) { return random_() % 1000 < in_thousand; }
  template <class Items>
  const typename Items::value_type& pick(const Items& items) {
    return items[random_() % items.size()];
  }

  RevisionMutation next_revision(unsigned rare) {
    RevisionPath path;
    if (!model_.empty()) {
      const auto* parent = chance(rare)       ? &pick(model_.nodes())
                           : chance(5 * rare) ? pick(model_.leaves())
                                              : &model_.winner();
      path = chance(rare) ? model_.path_to(*parent) : RevisionPath::of(parent->revision);
    }
    ++path.generation;
    path.hashes.insert(path.hashes.begin(), Revision::of_edit(nullptr, false, std::to_string(++sequence_)).hash);
    return {kId, std::move(path), chance(rare), "{}", sequence_, limit_};
  }

  std::mt19937 random_;
  TemporaryFolder folder_;
  Engine engine_{folder_.path, 8 << 20};
  ShardStore store_{engine_, ShardId{1}, false, 0};
  Budget budget_ = Budget::unlimited();
  RevisionTree model_;
  std::uint64_t limit_ = 1000;
  Sequence sequence_ = 0;
};

TEST_CASE("a tree that is stored in segments is the same as one in memory") {
  EditedOften document(GENERATE(1U, 2U, 3U));
  std::size_t with_segments = 0;
  for (int commit = 0; commit < 600; ++commit) {
    document.commit_some(10);
    REQUIRE(document.has_same_tree());
    with_segments += document.stored_bytes().second > 0 ? 1 : 0;
  }
  CHECK(with_segments > 100);
}

TEST_CASE("the record of a document that changes often stays small, and its segments stay bounded") {
  EditedOften document(1);
  for (int commit = 0; commit < 2000; ++commit) {
    document.commit_some(0);
    if (commit < 50 || commit % 7 != 0) continue;
    const auto [record, segments] = document.stored_bytes();
    REQUIRE(record < 300);
    REQUIRE(segments < 40'000);
  }
  CHECK(document.has_same_tree());
}

}  // namespace
}  // namespace sectional
