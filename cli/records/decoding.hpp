#pragma once

#include <cstdio>
#include <memory>
#include <string>

namespace sectional {

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Opens a file, or standard input for `-`, as valid UTF-8 that can be read many times over. The file may be gzipped.
/// It is in the encoding that its byte-order mark shows, or else in `encoding`, which is a name that ICU knows.
/// Whatever is not a plain file of UTF-8 goes through a temporary copy. Throws if any of it is not text.
OpenFile open_as_utf8(const std::string& path, const std::string& encoding);

/// What messages call the file at `path`.
std::string shown_name(const std::string& path);

/// Throws the error in `errno` unless `done`, as in "Cannot read orders.csv".
void check_io(bool done, const char* action, const std::string& name);

}  // namespace sectional
