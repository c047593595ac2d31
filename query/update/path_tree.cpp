#include "query/update/path_tree.hpp"

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "query/update/values.hpp"

namespace sectional::update {
namespace {

/// How many nulls one patch may add to arrays, to reach indexes beyond their ends.
constexpr std::size_t kMostPadding = 10'000;

}  // namespace

/// Writes one document anew.
class PathTree::Pass {
 public:
  Pass(const PathTree& tree, bool is_insert, Budget& budget)
      : tree_(tree), is_insert_(is_insert), budget_(budget), is_met_(tree.nodes_.size()) {}

  std::string run(JsonView body) {
    out_.reserve(body.text().size() + 32);
    write_object(tree_.nodes_.front(), body);
    return std::move(out_);
  }

 private:
  const FieldUpdate* creator_of(const Node& node) const {
    const auto creator = is_insert_ ? node.creator_on_insert : node.creator;
    return creator ? &tree_.updates_[*creator] : nullptr;
  }

  /// An update that fails if the node's path runs into a value that cannot have it, or null.
  const FieldUpdate* follower_of(const Node& node) const {
    return node.puller ? &tree_.updates_[*node.puller] : creator_of(node);
  }

  /// Appends what becomes of the value at the node's path. False if it is to be missing.
  bool write(const Node& node, JsonView value) {
    budget_.spend_bytes(value.text().size());
    const auto start = out_.size();
    if (node.own) {
      tree_.updates_[*node.own].apply(value, is_insert_, out_, budget_);
    } else if (value.is_array()) {
      write_array(node, value);
    } else if (value.is_object() || (!value && creator_of(node) != nullptr)) {
      write_object(node, value);
    } else if (const auto* follower = value ? follower_of(node) : nullptr) {
      follower->refuse("cannot reach it: `" + excerpt(node.name) + "` is " + type_of(value) + ".");
    } else {
      out_ += value.text();
    }
    return out_.size() > start;
  }

  void separate() {
    if (out_.back() != '{' && out_.back() != '[') out_ += ',';
  }

  /// `name` is a JSON string.
  void write_member(std::string_view name, const Node& node, JsonView value) {
    const auto start = out_.size();
    separate();
    out_.append(name) += ':';
    if (!write(node, value)) out_.resize(start);
  }

  void write_object(const Node& node, JsonView object) {
    out_ += '{';
    std::string scratch;
    for (const auto& member : object.members()) {
      const auto child = node.children.find(member.name.as_string(scratch));
      if (child == node.children.end()) {
        separate();
        out_ += member.text();
        continue;
      }
      is_met_[child->second] = true;
      write_member(member.name.text(), tree_.nodes_[child->second], member.value);
    }
    std::vector<std::size_t> added;
    for (const auto& [name, child] : node.children) {
      if (!is_met_[child]) added.push_back(child);
    }
    std::ranges::sort(added);
    for (const auto child : added) write_member(json_string(tree_.nodes_[child].name), tree_.nodes_[child], {});
    out_ += '}';
  }

  void write_element(const Node& node, JsonView value) {
    separate();
    if (!write(node, value)) out_ += "null";
  }

  void write_array(const Node& node, JsonView array) {
    std::map<std::size_t, const Node*> by_index;
    for (const auto& [name, place] : node.children) {
      const auto& child = tree_.nodes_[place];
      if (const auto index = index_in(name)) {
        by_index.emplace(*index, &child);
      } else if (const auto* follower = follower_of(child)) {
        follower->refuse("cannot reach it: `" + excerpt(node.name) + "` is an array, and `" + excerpt(name) +
                         "` is no index.");
      }
    }
    out_ += '[';
    std::size_t size = 0;
    for (const auto element : array.elements()) {
      if (const auto child = by_index.extract(size++)) {
        write_element(*child.mapped(), element);
      } else {
        separate();
        out_ += element.text();
      }
    }
    for (const auto& [index, child] : by_index) {
      const auto* creator = creator_of(*child);
      if (creator == nullptr) continue;
      if (index - size > kMostPadding - padding_)
        creator->refuse("is too far beyond the array's end. A patch fills in at most " + std::to_string(kMostPadding) +
                        " nulls.");
      padding_ += index - size;
      for (; size < index; ++size) out_ += size == 0 ? "null" : ",null";
      write_element(*child, {});
      ++size;
    }
    out_ += ']';
  }

  const PathTree& tree_;
  const bool is_insert_;
  Budget& budget_;
  /// For each node, whether the document has a member of its name.
  std::vector<bool> is_met_;
  std::size_t padding_ = 0;
  std::string out_;
};

void PathTree::add(const mango::FieldPath& path, FieldUpdate update) {
  const auto number = updates_.size();
  std::size_t at = 0;
  for (const auto& step : path) {
    if (nodes_[at].own) break;
    const auto [child, is_new] = nodes_[at].children.try_emplace(step, nodes_.size());
    at = child->second;
    if (is_new) nodes_.push_back({step, number});
    if (update.creates(false)) nodes_[at].creator = number;
    if (update.creates(true)) nodes_[at].creator_on_insert = number;
    if (update.op() == Operator::pull) nodes_[at].puller = number;
  }
  if (nodes_[at].first != number)
    update.refuse("conflicts with the update of `" + excerpt(updates_[nodes_[at].first].path()) + "`.");
  nodes_[at].own = number;
  updates_.push_back(std::move(update));
}

std::string PathTree::apply(JsonView body, bool is_insert, Budget& budget) const {
  return Pass(*this, is_insert, budget).run(body);
}

}  // namespace sectional::update
