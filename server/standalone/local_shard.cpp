#include "server/standalone/local_shard.hpp"

#include "server/shard/pending_applies.hpp"
#include "server/shard/shard_compaction.hpp"

namespace sectional {

void LocalShard::write_with(ShardWorkers& workers, std::shared_ptr<Sequencer> sequencer,
                            std::shared_ptr<ChangeSignal> signal, std::shared_ptr<NewRun> new_run) {
  workers_ = &workers;
  target_ = std::make_shared<WriteTarget>(
      WriteTarget{store_, std::move(sequencer), std::move(signal), indexes_, std::move(new_run)});
}

void LocalShard::write(WriteRequest request, WriteCallback done) {
  workers_->submit(target_, std::move(request), std::move(done));
}

void LocalShard::apply(std::vector<Mutation> mutations, ApplyCallback done) {
  workers_->submit(target_, std::move(mutations), std::move(done));
}

std::unique_ptr<LogStream> LocalShard::log(std::uint64_t after, Budget& budget) {
  return read_log(store_, after, budget);
}

std::uint64_t LocalShard::start_log() {
  store_->keep_log(true);
  return store_->log_end();
}

void LocalShard::end_log() {
  if (!store_->keeps_log()) return;
  store_->keep_log(false);
  apply_and_wait(*this, {});
  erase_log(*store_);
}

}  // namespace sectional
