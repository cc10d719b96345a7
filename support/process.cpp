#include "support/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include "support/error.h"

namespace tw {
namespace {

constexpr int kPollMilliseconds = 20;

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

[[noreturn]] void fail_to_run(const ToolCommand& command, int error) {
  throw BadInput(Problem{
      .rule = command.missing_rule,
      .subject = command.words.front(),
      .message = fmt::format("it cannot be run: {}", std::generic_category().message(error))});
}

}  // namespace

ChildProcess::ChildProcess(ToolCommand command) : command_(std::move(command)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_to_run(command_, errno);
  std::vector<std::string> words = command_.words;
  // The first setting of a name is the one that a program sees.
  std::vector<std::string> settings = command_.settings;
  for (char** setting = environ; *setting != nullptr; ++setting) settings.emplace_back(*setting);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, command_.log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, command_.folder.c_str());
  const int error = posix_spawnp(&id_, command_.words.front().c_str(), &actions, nullptr,
                                 pointers_to(words).data(), pointers_to(settings).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  socket_ = ends[0];
  if (error == 0) return;
  close(socket_);
  fail_to_run(command_, error);
}

ChildProcess::~ChildProcess() {
  if (!exit_) {
    kill(id_, SIGTERM);
    waitpid(id_, nullptr, 0);
  }
  close(socket_);
}

bool ChildProcess::ask(std::string_view line, const Monitor& monitor) {
  const std::string text = std::string(line) + '\n';
  for (std::string_view left = text; !has_ended(); monitor.poll()) {
    pollfd ready{socket_, static_cast<short>(left.empty() ? POLLIN : POLLOUT), 0};
    if (poll(&ready, 1, kPollMilliseconds) < 1) continue;
    char answer = 0;
    const ssize_t moved =
        left.empty() ? recv(socket_, &answer, 1, 0)
                     : send(socket_, left.data(), left.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (moved < 1) break;
    if (left.empty()) return true;
    left.remove_prefix(moved);
  }
  finish(monitor);
  return false;
}

ToolExit ChildProcess::finish(const Monitor& monitor) {
  shutdown(socket_, SHUT_WR);
  for (; !has_ended(); monitor.poll())
    std::this_thread::sleep_for(std::chrono::milliseconds(kPollMilliseconds));
  return exit_.value_or(ToolExit{});
}

bool ChildProcess::has_ended() {
  if (exit_) return true;
  int status = 0;
  const pid_t ended = waitpid(id_, &status, WNOHANG);
  if (ended == 0 || (ended < 0 && errno == EINTR)) return false;
  exit_ =
      WIFSIGNALED(status) ? ToolExit{.signal = WTERMSIG(status)} : ToolExit{WEXITSTATUS(status)};
  if (ended < 0) fail_to_run(command_, errno);
  return true;
}

ToolExit run_command(const ToolCommand& command, const Monitor& monitor) {
  return ChildProcess(command).finish(monitor);
}

}  // namespace tw
