#include "backends/hexagon/emulator.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <sstream>
#include <system_error>

#include "backends/hexagon/dsp_program.h"

namespace veery::hexagon {
namespace {

// The child's descriptors, after the three standard ones.
constexpr int kProgram = 3;
constexpr int kLifeline = 4;
constexpr int kFirstOther = 5;

void check(bool succeeded, std::string_view what, int code = errno) {
  if (succeeded) return;
  fail(ErrorKind::backend, "cannot start the DSP: {}: {}", what,
       std::generic_category().message(code));
}

// Its number is never one that the child needs, nor a standard one that the host has closed.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  Descriptor raised() && {
    const Descriptor low(std::move(*this));
    Descriptor high(fcntl(low.get(), F_DUPFD_CLOEXEC, kFirstOther));
    check(high.get() >= 0, "fcntl");
    return high;
  }

 private:
  int number_;
};

struct Ends {
  static Ends of(std::array<int, 2> numbers) {
    Ends low{Descriptor(numbers[0]), Descriptor(numbers[1])};
    return {std::move(low.child).raised(), std::move(low.host).raised()};
  }

  Descriptor child;
  Descriptor host;
};

// Not pipes, because only a socket can be written without the risk of SIGPIPE.
Ends new_channel() {
  std::array<int, 2> ends{};
  const int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  check(result == 0, "socketpair");
  return Ends::of(ends);
}

Ends new_lifeline() {
  std::array<int, 2> ends{};
  const int result = pipe2(ends.data(), O_CLOEXEC);
  check(result == 0, "pipe2");
  return Ends::of(ends);
}

Descriptor program_file() {
  Descriptor file(memfd_create("veery-dsp", MFD_CLOEXEC));
  check(file.get() >= 0, "memfd_create");
  const ssize_t written = write(file.get(), dsp_program().data(), dsp_program().size());
  check(written == std::ssize(dsp_program()), "write");
  return std::move(file).raised();
}

// The child has a process group of its own, so that Ctrl-C is the host's to handle, and no
// environment, whose QEMU_ variables are meant for other emulators.
pid_t spawn(std::string emulator, const Descriptor& channel, const Descriptor& lifeline) {
  const Descriptor program = program_file();
  std::string program_path = fmt::format("/proc/self/fd/{}", kProgram);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, channel.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, channel.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&files, program.get(), kProgram);
  posix_spawn_file_actions_adddup2(&files, lifeline.get(), kLifeline);
  posix_spawn_file_actions_addclosefrom_np(&files, kFirstOther);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const std::array<char*, 3> arguments{emulator.data(), program_path.data()};
  const std::array<char*, 1> environment{};
  pid_t child = 0;
  const int code = posix_spawn(&child, emulator.c_str(), &files, &attributes, arguments.data(),
                               environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  check(code == 0, emulator, code);
  return child;
}

class Emulator final : public Transport {
 public:
  Emulator(const std::filesystem::path& emulator, Ends channel, Ends lifeline)
      : channel_(std::move(channel.host)),
        lifeline_(std::move(lifeline.host)),
        child_(spawn(emulator, channel.child, lifeline.child)) {
    // When the host ends, however it does, the pipe closes and the kernel kills even a hung child.
    // PR_SET_PDEATHSIG would do that as soon as this thread ends.
    fcntl(lifeline.child.get(), F_SETOWN, -child_);
    fcntl(lifeline.child.get(), F_SETSIG, SIGKILL);
    fcntl(lifeline.child.get(), F_SETFL, O_ASYNC);
    const rlimit none{};
    prlimit(child_, RLIMIT_CORE, &none, nullptr);
  }
  ~Emulator() override {
    if (getpid() == parent_) end_child();
  }

  void send(std::span<const std::byte> bytes, Deadline& deadline) override {
    transfer(bytes, POLLOUT, deadline, [&](std::span<const std::byte> rest) {
      return ::send(channel_.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    });
  }

  void receive(std::span<std::byte> bytes, Deadline& deadline) override {
    transfer(bytes, POLLIN, deadline, [&](std::span<std::byte> rest) {
      return recv(channel_.get(), rest.data(), rest.size(), MSG_DONTWAIT);
    });
  }

 private:
  template <class Bytes, class Move>
  void transfer(Bytes rest, short event, Deadline& deadline, const Move& move) {
    while (!rest.empty()) {
      deadline.check();
      if (const ssize_t moved = move(rest); moved > 0) {
        rest = rest.subspan(moved);
      } else if (moved < 0 && (errno == EAGAIN || errno == EINTR)) {
        pollfd waited{channel_.get(), event};
        poll(&waited, 1, Deadline::kLongestWait.count());
      } else {
        fail(ErrorKind::backend, "the DSP's process {}", end_child());
      }
    }
  }

  // Says how it ended. If the host's own code has reaped it, its number may be another's by now.
  std::string end_child() {
    const pid_t child = std::exchange(child_, 0);
    int status = 0;
    pid_t reaped = child != 0 ? waitpid(child, &status, WNOHANG) : -1;
    if (reaped == 0) {
      kill(-child, SIGKILL);
      do {
        reaped = waitpid(child, &status, 0);
      } while (reaped < 0 && errno == EINTR);
    }
    if (reaped < 0) return "has ended";
    return WIFSIGNALED(status) ? fmt::format("was ended by signal {}", WTERMSIG(status))
                               : fmt::format("exited with status {}", WEXITSTATUS(status));
  }

  Descriptor channel_;
  Descriptor lifeline_;
  pid_t parent_ = getpid();
  pid_t child_;
};

}  // namespace

std::filesystem::path find_emulator() {
  if (dsp_program().empty()) {
    fail(ErrorKind::backend, "Veery was built without clang-19 and lld-19, which the DSP needs");
  }
  const char* path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe)
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path emulator = std::filesystem::path(folder) / "qemu-hexagon";
    if (emulator.is_absolute() && access(emulator.c_str(), X_OK) == 0) return emulator;
  }
  fail(ErrorKind::backend, "no qemu-hexagon on PATH; the DSP runs only under that emulator");
}

Target emulated_by(const std::filesystem::path& emulator) {
  return {
      .start = [=] { return std::make_unique<Emulator>(emulator, new_channel(), new_lifeline()); },
      .least_wait = std::chrono::seconds(5),
      .wait_per_packet = std::chrono::microseconds(2)};
}

}  // namespace veery::hexagon
