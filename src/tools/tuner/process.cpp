#include "src/tools/tuner/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <csignal>

#include "src/tools/files/file.h"

namespace autokernel::tuner {
namespace {

pid_t start_child() {
  const pid_t child = fork();
  if (child < 0) fail(AK_INTERNAL_ERROR, "cannot start a process: ", std::strerror(errno));
#ifdef __linux__
  if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  return child;
}

int status_of(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

std::string how_it_ended(int status) {
  if (WIFEXITED(status)) return concat("it ended with status ", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM) return "it took too long";
  return concat("it crashed: ", strsignal(WTERMSIG(status)));
}

bool was_interrupted(int status) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGKILL ||
         signal == SIGPIPE;
}

}  // namespace

std::string failure_of(const std::vector<std::string>& command, const std::string& log,
                       unsigned seconds) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  const files::File output(std::fopen(log.c_str(), "we"));
  if (!output) files::about(log, [] { files::fail_with_errno("create"); });
  const int descriptor = fileno(output.get());
  const pid_t child = start_child();
  if (child == 0) {
    dup2(descriptor, STDOUT_FILENO);
    dup2(descriptor, STDERR_FILENO);
    alarm(seconds);
    execv(words[0], words.data());
    _exit(127);
  }
  const int status = status_of(child);
  if (status == 0) return "";
  // Neither is the candidate's fault, so neither may be remembered as such.
  if (was_interrupted(status)) fail(AK_UNAVAILABLE, command[0], " was interrupted");
  if (WIFEXITED(status) && WEXITSTATUS(status) >= 126)
    fail(AK_UNAVAILABLE, "cannot run ", command[0], " ", files::read_text(log));
  std::string text = files::read_text(log);
  std::replace(text.begin(), text.end(), '\n', ' ');
  text.erase(text.find_last_not_of(' ') + 1);
  return text.empty() ? how_it_ended(status) : text.substr(0, 300);
}

struct Supervisor::Shared {
  char candidate[2048];
  char cause[AK_MESSAGE_SIZE];
};

Supervisor::Supervisor(const Blame& blame)
    : shared_(static_cast<Shared*>(mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE,
                                        MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {
  if (shared_ == MAP_FAILED) throw std::bad_alloc();
  std::fflush(nullptr);
  for (pid_t child = 0; (child = start_child()) != 0; *shared_ = {}) {
    const int status = status_of(child);
    if (shared_->candidate[0] != '\0' && !was_interrupted(status)) {
      blame(shared_->candidate, shared_->cause[0] != '\0' ? shared_->cause : how_it_ended(status));
    } else if (WIFEXITED(status)) {
      _exit(WEXITSTATUS(status));
    } else {
      fail(AK_INTERNAL_ERROR, "tuning stopped: ", strsignal(WTERMSIG(status)));
    }
  }
}

void Supervisor::watch(const std::string& candidate, unsigned seconds,
                       const std::function<void()>& work) {
  std::snprintf(shared_->candidate, sizeof shared_->candidate, "%s", candidate.c_str());
  alarm(seconds);
  if (capture(shared_->cause, work) != AK_OK) _exit(1);
  alarm(0);
  shared_->candidate[0] = '\0';
}

}  // namespace autokernel::tuner
