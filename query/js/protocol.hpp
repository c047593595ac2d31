#pragma once

// What the server and a sandbox child say to each other.
//
// A request is a fixed64 length and then one or more parts. A part is, each `put_sized`: the command (a name in
// `runtime.js`), the script's owner, source and modules, a JSON array of the items to run the command on, and the JSON
// that they share or nothing. A part without the array has the items of the part before. All parts have one owner.
//
// The child answers in lines, each a `Reply` letter and JSON. Every item gets one `result` or `threw`, in order,
// unless `not_compiled` or `out_of_memory` ends its part's answer early.

namespace sectional {

enum class Reply : char {
  /// Sent once, without JSON, when the child has confined itself.
  ready = 'R',
  result = 'r',
  /// `threw`, `log` and `not_compiled` each carry a message, as a JSON string.
  threw = 't',
  log = 'l',
  not_compiled = 'c',
  out_of_memory = 'm',
  /// Sent instead of `ready`, with the cause as a JSON string.
  not_confined = 'x',
};

/// The child's end of the socket pair.
inline constexpr int kChannelDescriptor = 3;
/// The read end of a pipe that nobody writes to. It closes when the server ends, however it ends.
inline constexpr int kLifelineDescriptor = 4;

/// The most memory that all the scripts in one child may allocate together.
inline constexpr unsigned long kScriptMemoryBytes = 256UL << 20;

}  // namespace sectional
