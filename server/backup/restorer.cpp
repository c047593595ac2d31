#include "server/backup/restorer.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/c_strings.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "config/settings.hpp"
#include "net/local_socket.hpp"

namespace sectional {
namespace {

/// The child's name for the server. It is cut from the messages, which leaves paths.
constexpr std::string_view kOriginForChild = "http://server.invalid";
constexpr std::size_t kMostChildOutput = 1 << 20;
constexpr int kChildPollMs = 10;

std::vector<std::string> restore_command(const Settings& settings, const std::vector<std::string>& options) {
  std::vector<std::string> words{"sectional", "restore", "--url=" + std::string(kOriginForChild),
                                 "--from=" + settings.backup_destination()};
  for (const auto& [flag, value] : {std::pair<std::string, std::string>("--key-file=", settings.backup_key_file()),
                                    {"--s3-endpoint=", settings.backup_s3_endpoint()},
                                    {"--s3-region=", settings.backup_s3_region()}}) {
    if (!value.empty()) words.push_back(flag + value);
  }
  words.insert(words.end(), options.begin(), options.end());
  return words;
}

/// This process's environment, changed so that the child reaches the backup just as the server does.
std::vector<std::string> restore_environment(const Settings& settings, const std::string& socket) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  const bool has_keys = !settings.backup_s3_access_key().empty();
  std::erase_if(variables, [&](const std::string& variable) {
    return variable.starts_with("SECTIONAL_") || variable.starts_with(has_keys ? "AWS_" : "AWS_ENDPOINT_URL");
  });
  variables.push_back(std::string(Restorer::kSocketVariable).append("=").append(socket));
  if (has_keys) {
    variables.push_back("AWS_ACCESS_KEY_ID=" + settings.backup_s3_access_key());
    variables.push_back("AWS_SECRET_ACCESS_KEY=" + settings.backup_s3_secret_key());
  }
  return variables;
}

/// A child process with both of its output streams in one pipe.
class PipedChild {
 public:
  PipedChild(const std::string& executable, std::vector<std::string> arguments, std::vector<std::string> environment) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    // The server blocks the signals that stop it, and a child would inherit that.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int error = posix_spawn(&pid_, executable.c_str(), &files, &attributes, c_strings(arguments).data(),
                                  c_strings(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    ::close(ends[1]);
    output_ = ends[0];
    if (error == 0) return;
    ::close(output_);
    throw std::system_error(error, std::generic_category());
  }
  ~PipedChild() { ::close(output_); }
  PipedChild(const PipedChild&) = delete;
  PipedChild& operator=(const PipedChild&) = delete;

  pid_t pid() const { return pid_; }

  /// Waits a moment for output, and adds it to `text`. False once the child has ended.
  bool read_into(std::string& text) const {
    pollfd readable{output_, POLLIN, 0};
    if (::poll(&readable, 1, kChildPollMs) != 1) return true;
    std::array<char, 4096> buffer{};
    const auto size = ::read(output_, buffer.data(), buffer.size());
    if (size > 0 && text.size() < kMostChildOutput) text.append(buffer.data(), size);
    return size > 0;
  }

  /// Reaps the child, and returns whether it succeeded.
  bool wait() const {
    int status = 0;
    return ::waitpid(pid_, &status, 0) == pid_ && status == 0;
  }

 private:
  pid_t pid_ = 0;
  int output_ = -1;
};

std::vector<std::string> messages_in(std::string_view output) {
  std::vector<std::string> messages;
  for_each_piece(output, '\n', [&](std::string_view line) {
    if (line.starts_with("sectional: ")) line.remove_prefix(line.find(' ') + 1);
    if (line.empty()) return;
    auto& message = messages.emplace_back(line);
    for (std::size_t at = 0; (at = message.find(kOriginForChild, at)) != std::string::npos;)
      message.erase(at, kOriginForChild.size());
  });
  return messages;
}

}  // namespace

void Restorer::start(Job job, std::function<void(Outcome)> done) {
  if (settings_.backup_destination().empty())
    throw Error::bad_request("There is no backup to restore from. Set backup/destination.");
  const std::scoped_lock lock(mutex_);
  if (has_stopped_) throw Error::stopping();
  if (is_running_.exchange(true))
    throw Error(ErrorKind::conflict, "restore_running", "Another restore is running on this node. Wait for its end.");
  worker_ = std::jthread([this, job = std::move(job), done = std::move(done)](const std::stop_token& stop) {
    Outcome outcome;
    try {
      outcome = run(job, stop);
    } catch (const std::exception& error) {
      outcome.messages = {std::string("The restore could not be started: ") + error.what()};
    }
    is_running_ = false;
    done(std::move(outcome));
  });
}

void Restorer::stop() {
  const std::scoped_lock lock(mutex_);
  has_stopped_ = true;
  worker_ = {};
}

Restorer::Outcome Restorer::run(const Job& job, const std::stop_token& stop) const {
  const LocalSocket socket;
  const PipedChild child(executable_, restore_command(settings_, job.options),
                         restore_environment(settings_, socket.name()));
  std::string output;
  {
    const std::stop_callback interrupt(stop, [&] { ::kill(child.pid(), SIGTERM); });
    while (child.read_into(output)) {
      socket.accept_from(child.pid(), [&](int connection) { serve_(connection, job.user); });
    }
  }
  Outcome outcome{child.wait(), messages_in(output)};
  if (!outcome.succeeded && (stop.stop_requested() || outcome.messages.empty())) {
    outcome.messages.emplace_back(
        "The restore was cut off. Run it again, after deleting the database if it was to be a new one.");
  }
  return outcome;
}

}  // namespace sectional
