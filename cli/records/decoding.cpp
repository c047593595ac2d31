#include "cli/records/decoding.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unicode/ucnv.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <vector>

#include "base/error.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

constexpr std::size_t kPieceBytes = 256 * 1024;

/// A file's bytes, gunzipped if they are gzipped.
class Unzipped {
 public:
  Unzipped(std::FILE& file, std::string name)
      : name_(std::move(name)), zip_(gzdopen(dup(fileno(&file)), "rb"), gzclose) {
    check_io(zip_ != nullptr, "open", name_);
  }

  /// Empty at the end. The view lasts until the next call.
  std::string_view next_piece() {
    const int count = gzread(zip_.get(), piece_.data(), kPieceBytes);
    int fault = Z_OK;
    gzerror(zip_.get(), &fault);
    check_io(fault != Z_ERRNO, "read", name_);
    if (fault != Z_OK) throw Error::bad_request(name_ + " is gzipped, and is damaged or cut short.");
    return {piece_.data(), static_cast<std::size_t>(count)};
  }
  bool was_zipped() const { return gzdirect(zip_.get()) == 0; }

 private:
  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> zip_;
  std::vector<char> piece_ = std::vector<char>(kPieceBytes);
};

/// Turns pieces of text into UTF-8, and stops at the first bytes that its encoding does not have.
class Decoder {
 public:
  explicit Decoder(const std::string& encoding) {
    UErrorCode status = U_ZERO_ERROR;
    to_.adoptInstead(ucnv_open("UTF-8", &status));
    from_.adoptInstead(ucnv_open(encoding.c_str(), &status));
    ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
    if (U_FAILURE(status) || encoding.empty())
      throw Error::bad_request("--encoding takes a name such as windows-1252 or UTF-16LE, not " + in_quotes(encoding) +
                               ".");
  }

  /// An empty piece ends the text. The view lasts until the next call.
  std::string_view decode(std::string_view piece) {
    char* target = out_.data();
    const char* source = piece.data();
    ucnv_convertEx(to_.getAlias(), from_.getAlias(), &target, out_.data() + out_.size(), &source, source + piece.size(),
                   pivot_.data(), &pivot_source_, &pivot_target_, pivot_.data() + pivot_.size(), 0,
                   piece.empty() ? 1 : 0, &status_);
    return {out_.data(), target};
  }
  bool has_failed() const { return U_FAILURE(status_); }
  bool reads_utf8() const { return ucnv_getType(from_.getAlias()) == UCNV_UTF8; }

 private:
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  UErrorCode status_ = U_ZERO_ERROR;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_source_ = pivot_.data();
  UChar* pivot_target_ = pivot_.data();
  std::vector<char> out_ = std::vector<char>(8 * kPieceBytes);
};

void refuse_workbook(std::string_view start, const std::string& name) {
  if (!start.starts_with("PK\3\4") && !start.starts_with("\xd0\xcf\x11\xe0")) return;
  throw Error::bad_request(name + " is a workbook or a zip archive. Save the sheet as CSV, or unpack the archive.");
}

}  // namespace

void check_io(bool done, const char* action, const std::string& name) {
  if (!done) throw std::system_error(errno, std::generic_category(), fmt::format("Cannot {} {}", action, name));
}

std::string shown_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

OpenFile open_as_utf8(const std::string& path, const std::string& encoding) {
  const auto name = shown_name(path);
  OpenFile file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"), std::fclose);
  struct stat status{};
  check_io(file && fstat(fileno(file.get()), &status) == 0, "open", name);
  Unzipped bytes(*file, name);
  auto piece = bytes.next_piece();
  refuse_workbook(piece, name);
  UErrorCode ignored = U_ZERO_ERROR;
  const char* marked = ucnv_detectUnicodeSignature(piece.data(), static_cast<int>(piece.size()), nullptr, &ignored);
  const auto assumed = marked != nullptr ? std::string(marked) : encoding;
  Decoder decoder(assumed);

  const bool needs_copy = !S_ISREG(status.st_mode) || bytes.was_zipped() || !decoder.reads_utf8();
  OpenFile copy(needs_copy ? std::tmpfile() : nullptr, std::fclose);
  check_io(!needs_copy || copy, "make a temporary copy of", name);
  for (std::int64_t line = 1;; piece = bytes.next_piece()) {
    const auto text = decoder.decode(piece);
    // UTF-16 without a mark is valid UTF-8 too, with a zero byte in its first characters.
    const bool has_zero = line == 1 && text.substr(0, 2).find('\0') != std::string_view::npos;
    line += has_zero ? 0 : std::ranges::count(text, '\n');
    if (decoder.has_failed() || has_zero) {
      throw Error::bad_request(
          fmt::format("{}, line {}: The text is not {}. Name the file's encoding, as in --encoding {}.", name, line,
                      assumed, has_zero ? "UTF-16LE" : "windows-1252"));
    }
    if (copy)
      check_io(std::fwrite(text.data(), 1, text.size(), copy.get()) == text.size(), "make a temporary copy of", name);
    if (piece.empty()) break;
  }
  check_io(!copy || std::fflush(copy.get()) == 0, "make a temporary copy of", name);
  return copy ? std::move(copy) : std::move(file);
}

}  // namespace sectional
