#include "support/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "support/error.h"

namespace tw {
namespace {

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

ToolExit run_command(const ToolCommand& command, const Monitor& monitor) {
  std::vector<std::string> words = command.words;
  // The first setting of a name is the one that a program sees.
  std::vector<std::string> settings = command.settings;
  for (char** setting = environ; *setting != nullptr; ++setting) settings.emplace_back(*setting);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, command.log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.words.front().c_str(), &actions, nullptr,
                                 pointers_to(words).data(), pointers_to(settings).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_to_run(command, error);

  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(child, &status, WNOHANG)) != child;) {
    if (ended < 0 && errno != EINTR) fail_to_run(command, errno);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    try {
      monitor.poll();
    } catch (...) {
      kill(child, SIGTERM);
      waitpid(child, &status, 0);
      throw;
    }
  }
  return WIFSIGNALED(status) ? ToolExit{.signal = WTERMSIG(status)} : ToolExit{WEXITSTATUS(status)};
}

}  // namespace tw
