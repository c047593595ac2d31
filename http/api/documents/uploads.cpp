#include "http/api/documents/uploads.hpp"

#include <algorithm>
#include <functional>
#include <list>
#include <map>

#include "base/json/json_parse.hpp"
#include "http/api/common/attachment_data.hpp"
#include "http/message/gzip.hpp"
#include "net/multipart.hpp"

namespace sectional {
namespace {

using Event = MultipartParser::Event;

/// A source of bytes that is read a piece at a time, and unzipped if it is gzipped.
class Pieces {
 public:
  using Read = std::function<Task<std::string_view>()>;

  Pieces(Read next_raw, bool zipped)
      : next_raw_(std::move(next_raw)), gunzipper_(zipped ? std::make_unique<Gunzipper>() : nullptr) {}

  /// The next piece, valid until the next call. Empty at the end.
  Task<std::string_view> next() {
    if (!gunzipper_) co_return co_await next_raw_();
    while (true) {
      if (const auto piece = gunzipper_->next(); !piece.empty()) co_return piece;
      const auto raw = co_await next_raw_();
      if (raw.empty()) break;
      gunzipper_->feed(raw);
    }
    gunzipper_->finish();
    co_return std::string_view();
  }

 private:
  Read next_raw_;
  std::unique_ptr<Gunzipper> gunzipper_;
};

Pieces pieces_of_body(Request& request) {
  return {std::bind_front(&Exchange::read_body, &request.exchange), request.is_zipped()};
}

struct MultipartBody {
  Pieces body;
  MultipartParser parser;

  Task<Event> next() {
    auto event = parser.next();
    for (; event == Event::needs_input; event = parser.next()) {
      const auto piece = co_await body.next();
      if (piece.empty()) throw Error::bad_request("The multipart body ends before its closing boundary.");
      parser.feed(piece);
    }
    co_return event;
  }

  Task<std::string_view> next_of_part() {
    const auto event = co_await next();
    co_return event == Event::data ? parser.data() : std::string_view();
  }

  /// The content of the part that has just begun.
  Pieces part(bool zipped) { return {std::bind_front(&MultipartBody::next_of_part, this), zipped}; }
};

/// Claims the memory that an upload buffers: at most a chunk in flight, and once finished only the last partial chunk.
class UploadMemoryClaim {
 public:
  explicit UploadMemoryClaim(MemoryClaim& memory) : memory_(memory), before_(memory.size() + kUploadBytes) {}

  void grow(std::uint64_t bytes) {
    length_ += bytes;
    memory_.resize(before_ + 2 * std::min<std::uint64_t>(length_, kChunkBytes));
  }
  void finish() { memory_.resize(before_ + 2 * (length_ % kChunkBytes)); }

 private:
  static constexpr std::uint64_t kUploadBytes = 1024;

  MemoryClaim& memory_;
  const std::uint64_t before_;
  std::uint64_t length_ = 0;
};

/// The attachments that a document marks with `follows` and whose parts have not yet arrived.
class ExpectedParts {
 public:
  struct Part {
    std::string name;
    bool zipped;
  };

  explicit ExpectedParts(JsonView attachments) {
    for (const auto& [name, entry] : attachments.members()) {
      if (!entry["follows"].is_true()) continue;
      in_order_.push_back({name.as_string(), entry["encoding"].equals("gzip")});
      by_name_.emplace(in_order_.back().name, std::prev(in_order_.end()));
    }
  }

  bool empty() const { return in_order_.empty(); }

  /// Removes and returns the attachment that `file` names, or if it names none, the next in the JSON's order.
  Part take(std::string_view file) {
    const auto named = by_name_.find(file);
    const auto place = named != by_name_.end() ? named->second : in_order_.begin();
    by_name_.erase(place->name);
    auto part = std::move(*place);
    in_order_.erase(place);
    return part;
  }

 private:
  std::list<Part> in_order_;
  std::map<std::string_view, std::list<Part>::iterator> by_name_;
};

Task<void> upload(Request& request, Pieces& pieces, const std::string& name, Edit& edit, Uploads& uploads) {
  check_attachment_name(name);
  auto& target = uploads.emplace_back(request.database, edit.id, name);
  UploadMemoryClaim held(request.memory);
  while (true) {
    const auto piece = co_await pieces.next();
    if (piece.empty()) break;
    held.grow(piece.size());
    co_await target.append(request.call, piece);
  }
  held.finish();
  target.finish(edit);
  request.reset_deadline();
}

Task<DocumentInput> read_document_part(Request& request, MultipartBody& multipart) {
  const auto first = co_await multipart.next();
  if (first != Event::part_begins) throw Error::bad_request("The multipart body has no document.");
  auto part = multipart.part(false);
  std::string text;
  while (true) {
    const auto piece = co_await part.next();
    if (piece.empty()) break;
    request.claim_for_body(text.size() + piece.size());
    text += piece;
  }
  request.reset_deadline();
  co_return co_await request.call.attempt([&](Budget& budget) {
    budget.spend(text.size() / 128);
    return DocumentInput::parse(JsonView(parse_json(text, request.settings.max_json_depth())));
  });
}

}  // namespace

Task<void> upload_body(Request& request, const std::string& name, Edit& edit, Uploads& uploads) {
  if (!request.is_zipped()) check_attachment_size(name, request.head.content_length.value_or(0), request.settings);
  auto body = pieces_of_body(request);
  co_await upload(request, body, name, edit, uploads);
}

Task<void> upload_multipart(Request& request, Edit& edit, Uploads& uploads) {
  MultipartBody multipart{pieces_of_body(request), MultipartParser(request.head.header("content-type"))};
  auto input = co_await read_document_part(request, multipart);
  edit.revisions = std::move(input.revisions);
  edit.deleted = input.deleted;
  edit.body = std::move(input.body);

  request.memory.resize(request.memory.size() + overhead_of(edit));
  ExpectedParts expected(attachments_member(edit.body));
  while (true) {
    const auto event = co_await multipart.next();
    if ((event == Event::done) != expected.empty()) {
      throw Error::bad_request("The multipart body's parts do not match the attachments marked with `follows`.");
    }
    if (expected.empty()) break;
    const auto file = header_parameter(multipart.parser.header("content-disposition"), "filename").value_or("");
    const auto next = expected.take(file);
    auto part = multipart.part(next.zipped);
    co_await upload(request, part, next.name, edit, uploads);
  }
}

Task<void> upload_copies(Request& request, std::string_view source_id, std::shared_ptr<Database> destination,
                         Edit& edit, Uploads& uploads) {
  if (!has_attachments(edit.body)) co_return;
  const auto shard = request.database->shard_of(source_id);
  Document copy{edit.id, {}, false, std::move(edit.body)};
  const auto attachments = expand_stubs(copy, 0, AttachmentForm::bytes);
  edit.body = std::move(copy.body);
  for (const auto& attachment : attachments) {
    const auto blob = co_await request.call.attempt(
        [&](Budget& budget) { return find_blob(*shard, source_id, attachment.digest, budget); });
    auto& target = uploads.emplace_back(destination, edit.id, attachment.name);
    UploadMemoryClaim held(request.memory);
    for (std::uint64_t number = 0; number < blob.chunks(); ++number) {
      const auto bytes =
          co_await request.call.offload([&](Budget& budget) { return shard->chunk(blob, number, budget); });
      held.grow(bytes.size());
      co_await target.append(request.call, bytes);
      request.reset_deadline();
    }
    held.finish();
    target.finish(edit);
  }
}

}  // namespace sectional
