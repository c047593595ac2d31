// What clients send: paths and options, documents and their revisions, tokens, and multipart bodies.

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "http/api/common/view_options.hpp"
#include "model/document.hpp"
#include "model/revision_tree.hpp"
#include "model/routing.hpp"
#include "net/multipart.hpp"
#include "server/catalog/sequence_token.hpp"
#include "tests/fuzz/target.hpp"

namespace sectional::fuzz {
namespace {

constexpr std::string_view kUuid = "0123456789abcdef0123456789abcdef";

/// A request's target, and on the next line perhaps a body.
void paths_and_options(std::string_view input) {
  const auto target = Target::parse(take_line(input), true);
  for (const auto& segment : target.segments) {
    require(reread([&] { return percent_decode(percent_encode(segment), true); }) == segment);
    require(is_utf8(excerpt(segment, 10)));
    if (document_id_error(segment, true) || is_design_id(segment) || is_local_id(segment)) continue;
    require(PartitionKey::of_document(segment).value().contains(segment));
  }
  if (!target.segments.empty()) check_database_name(target.segments.front());

  const auto body = input.empty() ? "" : checked_json(input);
  Options options(256);
  options.add(JsonView(body));
  options.add(target);
  if (const auto range = HashRange::parse(options.text({"range"}).value_or(""))) {
    require(range->first <= range->last && HashRange::parse(range->text()) == range);
  }
  const auto query = parse_view_query(options);
  query.check_and_choose_reduce(!query.include_docs);
  query.id_range();
  const auto wanted = query.keys ? JsonView(*query.keys).size() : 1;
  for (const auto collation : {Collation::unicode, Collation::raw})
    require(query.view_ranges(collation).size() == wanted);
}

int sign(int number) {
  return std::clamp(number, -1, 1);
}

/// An array of values to compare.
void json_values(std::string_view input) {
  const auto text = checked_json(input);
  require(reread([&] { return checked_json(text); }) == text);
  JsonView previous(text);
  for (const auto value : JsonView(text).elements()) {
    require(sign(collate(previous, value)) == sign(collation_key(previous).compare(collation_key(value))));
    if (value.is_string()) require(JsonView(json_string(value.as_string())).equals(value.as_string()));
    previous = value;
  }
}

void check_tree(const RevisionTree& tree) {
  const auto& nodes = tree.nodes();
  for (const auto& node : nodes) {
    require(tree.find(node.revision) == &node);
    if (node.parent == RevisionTree::kNoParent) continue;
    require(!nodes.at(node.parent).leaf && nodes[node.parent].revision.generation + 1 == node.revision.generation);
  }
  require(&tree.winner() == tree.leaves().at(0));
}

/// Documents, one a line, that are merged into one tree.
void revisions(std::string_view input) {
  RevisionTree tree;
  while (!input.empty()) {
    const auto document = DocumentInput::parse(JsonView(checked_json(take_line(input))));
    require(reread([&] { return checked_json(document.body); }) == document.body);
    if (document.revisions.empty()) continue;
    const auto newest = document.revisions.newest();
    if (const auto again = Revision::try_parse(newest.text())) require(*again == newest);
    tree.merge(document.revisions, document.deleted, 0);
    require(tree.contains(document.revisions, 1));
    check_tree(tree);
  }
  if (tree.empty()) return;
  const auto leaves = tree.leaves().size();
  tree.stem(2);
  check_tree(tree);
  tree.purge({tree.winner().revision});
  require(tree.leaves().size() == leaves - 1);
}

void sequence_tokens(std::string_view input) {
  const SequenceTokens tokens(kUuid);
  const auto sequence = tokens.parse(input);
  const auto masked = tokens.token(sequence, TokenForm::masked);
  // A masked token counts by its bytes alone, however they and its number are spelt.
  const auto bytes_of = [](std::string_view token) { return from_base64(token.substr(token.find('-') + 1)); };
  require(sequence == 0 || tokens.token(sequence) == input || bytes_of(masked) == bytes_of(input));
  require(tokens.parse(masked) == sequence);
}

/// What the parser reports when it is fed pieces of one size.
std::string multipart_events(std::string_view type, std::string_view body, std::size_t piece_size) {
  using enum MultipartParser::Event;
  MultipartParser parser(type);
  std::string events;
  for (auto event = parser.next(); event != done; event = parser.next()) {
    if (event == data) events += parser.data();
    if (event == part_ends) events += "<end>";
    if (event == part_begins) {
      events += "<" + header_parameter(parser.header("content-disposition"), "filename").value_or("") + ">";
    }
    if (event != needs_input) continue;
    if (body.empty()) return events + "<cut>";
    parser.feed(body.substr(0, piece_size));
    body.remove_prefix(std::min(piece_size, body.size()));
  }
  return events;
}

/// A content type, and from the next line on a body.
void multipart(std::string_view input) {
  const auto type = take_line(input);
  const auto whole = multipart_events(type, input, SIZE_MAX);
  for (const std::size_t size : {1, 7}) require(reread([&] { return multipart_events(type, input, size); }) == whole);
}

}  // namespace

FuzzTargets request_targets() {
  return {
      {"paths",
       paths_and_options,
       {R"(/db/_partition/oak/_design/d/_view/v?startkey=["a",1]&endkey=%5B"b",{}]&limit=5&skip=1&stale=ok)",
        R"(http://host/a%2Fb/oak:1+2?key="x"&descending=true;inclusive_end=false&range=00000000-1fffffff)",
        "/db/_local/x?group=true&update=lazy\n"
        R"({"keys":[1,"a",null],"startkey_docid":"a","endkey_docid":"b","reduce":true,"include_docs":false})"}},
      {"json",
       json_values,
       {R"([null, false, true, -0, 1e3, 18446744073709551616, "a", "A", "\u00e9\ud83d\ude00\n", [1, []], [1]])",
        R"([{"a": 1, "b": {"c": "\\"}, "\u0061": 2}, {"a": 1.5}, {}])"}},
      {"revisions",
       revisions,
       {R"({"_id":"a","_rev":"1-a","n":1,"_attachments":{"f":{"data":""}},"_conflicts":[]})",
        R"({"_revisions":{"start":3,"ids":["c","b","a"]}})"
        "\n"
        R"({"_revisions":{"start":2,"ids":["x","a"]},"_deleted":true})"
        "\n"
        R"({"_revisions":{"start":4,"ids":["d","c"]},"_deleted":true})"}},
      {"tokens",
       sequence_tokens,
       {"0", SequenceTokens(kUuid).token(300), SequenceTokens(kUuid).token(300, TokenForm::masked),
        SequenceTokens(kUuid, {{7, RunId{9}}}).token(300), "12-g1AAAABXeJzL"}},
      {"multipart",
       multipart,
       {"multipart/related; a=b; boundary=\"xy\"\nskipped\r\n--xy\r\nContent-Type: "
        "application/json\r\n\r\n{}\r\n--xy\r\n"
        "Content-Disposition: attachment; filename=\"f\"\r\n\r\nbytes\r\n--xy--\r\n"}},
  };
}

}  // namespace sectional::fuzz
