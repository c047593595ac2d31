#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/advice/key_counts.hpp"
#include "cli/common/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/import/shard_batches.hpp"
#include "cli/records/record_file.hpp"
#include "model/ids.hpp"

namespace sectional {
namespace {

/// What a first pass over the file shows, before anything is written.
struct Preview {
  std::uint64_t documents = 0;
  std::uint64_t design_documents = 0;
  /// The partition keys of the documents whose ids have the form `partition:id`.
  KeyCounts keys;
};

/// Calls `use` with each record's document. A record that makes none goes to `bad_row`.
template <class Use>
RecordSink document_sink(const DocumentMaker& maker, Use use, const BulkWriter::Refuse& bad_row) {
  const auto record = [&maker, use, bad_row](const Place& place, JsonView json) {
    std::optional<NewDocument> document;
    try {
      document = maker.make(place, json);
    } catch (const Error& error) {
      return bad_row(place, error.reason());
    }
    use(std::move(*document));
  };
  return {record, bad_row};
}

/// Makes the first pass. Throws if the file's structure is broken or none of its rows can be imported.
Preview preview_file(RecordFile& file, const DocumentMaker& maker) {
  Preview preview;
  std::string first_fault;
  auto sink = document_sink(
      maker,
      [&](const NewDocument& document) {
        ++(is_design_id(document.id) ? preview.design_documents : preview.documents);
        const auto key = PartitionKey::of_document(document.id);
        if (key && !document_id_error(document.id, true)) {
          preview.keys.add(hash_key(key->text()), key->text(), document.json.size());
        }
      },
      [&](const Place& place, std::string_view reason) {
        if (first_fault.empty()) first_fault = file.input().message(place, reason);
      });
  std::string fields;
  auto unseen = maker.named_fields();
  const auto record = [&](const Place& place, JsonView json) {
    if (fields.empty()) fields = describe_fields(json);
    std::erase_if(unseen, [&](const FieldName& field) { return static_cast<bool>(field.in(json)); });
    sink.record(place, json);
  };
  file.read("Checking", {record, sink.bad_row});

  if (!fields.empty() && !unseen.empty()) {
    throw Error::bad_request(fmt::format("No record has the field {}. {}", in_quotes(unseen.front().text()), fields));
  }
  if (preview.documents + preview.design_documents > 0) return preview;
  if (first_fault.empty()) throw Error::bad_request(file.input().name() + " has no records.");
  throw Error::bad_request("No row can be imported. The first is " + first_fault);
}

/// Whether the database is partitioned. Nothing if it does not exist.
std::optional<bool> find_database(Remote& remote) {
  const auto reply = remote.send({.method = "GET"});
  if (reply.status == 404 && Remote::is_database_error(reply)) return std::nullopt;
  const auto info = remote.json_of(reply);
  return JsonView(info)["props"]["partitioned"].is_true();
}

/// Returns whether the new database is partitioned. A dry run only says what it would create.
bool create_database(Remote& remote, const Preview& preview, const ImportOptions& options) {
  const bool ids_have_keys = preview.documents > 0 && preview.keys.documents() == preview.documents;
  const bool partitioned = options.partition_by || ids_have_keys;
  if (!options.dry_run) remote.json("PUT", partitioned ? "?partitioned=true" : "");
  print_message(fmt::format("{} {} as a {}partitioned database{}.", options.dry_run ? "Would create" : "Created",
                            remote.label(), partitioned ? "" : "non-",
                            partitioned && !options.partition_by ? ", since every id has the form partition:id" : ""));
  return partitioned;
}

void warn_of_a_poor_key(const KeyCounts& keys) {
  const auto findings = assess_key(keys.shape());
  if (keys.documents() == 0 || findings.empty()) return;
  print_message("Warning: in this file, the partition key looks poor. `sectional advise` compares others.");
  for (const auto& finding : findings) print_message("  " + finding.code + ": " + finding.message);
}

std::string summary(const BulkWriter::Totals& totals, const RecordFile& file, const Remote& remote) {
  auto text = fmt::format("Imported {} into {}.", count_text(totals.written, "document"), remote.label());
  if (totals.already_there > 0) text += fmt::format(" Found {} already there.", count_text(totals.already_there));
  if (file.bad_rows() > 0) text += fmt::format(" Left out {}.", count_text(file.bad_rows(), "bad row"));
  return text;
}

/// Names the rows that are bad whatever the database holds, and says what would be sent.
void rehearse(RecordFile& file, const DocumentMaker& maker, bool partitioned, const Remote& remote) {
  std::uint64_t documents = 0;
  const auto count = [&](const NewDocument& document) {
    if (const auto error = document_id_error(document.id, partitioned))
      return file.report_bad_row(document.place, error->reason());
    if (documents++ == 0) print_line("The first document would be " + excerpt(document.json, 2000));
  };
  file.read("Rehearsing", document_sink(maker, count, std::bind_front(&RecordFile::report_bad_row, &file)));
  print_line(fmt::format("Would send {} to {}, and leave out {}. Nothing was written.",
                         count_text(documents, "document"), remote.label(), count_text(file.bad_rows(), "bad row")));
}

}  // namespace

int import_file(const ImportOptions& options) {
  DocumentMaker maker(options.partition_by, options.id);
  Remote remote(options.database);
  RecordFile file(options.file);
  if (!options.rejects.empty()) file.keep_bad_rows_in(options.rejects);
  auto if_different = options.overwrite ? IfDifferent::overwrite : IfDifferent::refuse;
  if (file.has_revisions()) {
    // A tombstone has no fields, so it would be parted from the other revisions of its document.
    if (options.id || options.partition_by || options.overwrite) {
      throw Error::bad_request(
          "A file of couchbackup is restored as it is, and takes no --id, --partition-by or --overwrite. Import it, "
          "and then export that database.");
    }
    maker.keep_revisions();
    if_different = IfDifferent::merge;
  }
  const auto existing = find_database(remote);
  if (existing == false && options.partition_by) {
    throw Error::bad_request(remote.label() +
                             " is not partitioned, and a database's type never changes. Leave out "
                             "--partition-by, or name a new database.");
  }
  const auto preview = preview_file(file, maker);
  if (existing == true && preview.documents > 0 && preview.keys.documents() == 0) {
    throw Error::bad_request(remote.label() + " is partitioned. Name the key's field with --partition-by.");
  }
  const bool partitioned = existing ? *existing : create_database(remote, preview, options);
  if (partitioned) warn_of_a_poor_key(preview.keys);
  if (options.dry_run) {
    rehearse(file, maker, partitioned, remote);
    return file.bad_rows() == 0 ? 0 : 1;
  }

  const BulkWriter::Refuse bad_row = std::bind_front(&RecordFile::report_bad_row, &file);
  BulkWriter writer(remote, if_different, bad_row);
  ShardBatches batches(remote, partitioned, writer);
  try {
    file.read("Importing", document_sink(maker, std::bind_front(&ShardBatches::add, &batches), bad_row));
    batches.finish();
  } catch (const std::exception&) {
    print_message("Stopped before the end. " + summary(writer.totals(), file, remote));
    throw;
  }
  print_line(summary(writer.totals(), file, remote));
  return file.bad_rows() == 0 ? 0 : 1;
}

}  // namespace sectional
