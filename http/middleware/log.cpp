#include "http/middleware/log.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "base/timestamp.hpp"

namespace sectional {
namespace {

// A logger's name tells the formatter what kind of line it has.
constexpr const char* kOrdinary = "sectional";
constexpr const char* kWithFields = "fields";
constexpr const char* kAnnouncement = "announcement";

constexpr std::size_t kMostMessageBytes = 8 << 10;

std::string time_text(spdlog::log_clock::time_point time) {
  return timestamp_text(std::chrono::floor<WallTime::duration>(time));
}

class LineFormatter final : public spdlog::formatter {
 public:
  explicit LineFormatter(LogFormat format) : format_(format) {}

  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    const std::string_view payload(entry.payload.data(), entry.payload.size());
    const auto split = entry.logger_name == kWithFields ? payload.find('{') : payload.size();
    const auto message = excerpt(payload.substr(0, split), kMostMessageBytes);
    const auto fields = payload.substr(split);
    const std::string_view level = spdlog::level::to_string_view(entry.level).data();

    std::string line;
    if (format_ == LogFormat::json) {
      JsonWriter json(line);
      json.begin_object().member("time", time_text(entry.time)).member("level", level).member("message", message);
      for (const auto& field : JsonView(fields).members()) json.raw(field.text());
      json.end_object();
    } else if (entry.logger_name == kAnnouncement) {
      line = message;
    } else {
      line = fmt::format("{} [{}] {}{}{}", time_text(entry.time), level, message, fields.empty() ? "" : " ", fields);
    }
    out.append(line += '\n');
  }

  std::unique_ptr<spdlog::formatter> clone() const override { return std::make_unique<LineFormatter>(format_); }

 private:
  LogFormat format_;
};

void write_as(const char* kind, spdlog::level::level_enum level, std::string_view payload) {
  spdlog::default_logger_raw()->sinks().front()->log({kind, level, payload});
}

}  // namespace

void start_log(LogFormat format) {
  auto sink = std::make_shared<spdlog::sinks::stderr_sink_mt>();
  sink->set_formatter(std::make_unique<LineFormatter>(format));
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(kOrdinary, std::move(sink)));
}

void log_with_fields(spdlog::level::level_enum level, std::string_view message, std::string_view fields) {
  if (spdlog::should_log(level)) write_as(kWithFields, level, std::string(message).append(fields));
}

void announce(spdlog::level::level_enum level, std::string_view message) {
  write_as(kAnnouncement, level, message);
}

}  // namespace sectional
