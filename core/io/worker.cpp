#include "core/io/worker.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <memory>
#include <optional>

#include "core/base/parallel.hpp"
#include "core/io/byte_source.hpp"

namespace voxseg::io {
namespace {

constexpr int kWorkerSocket = 3;
/// So many items repay the start of another worker.
constexpr std::size_t kItemsPerWorker = 6;

struct Message {
  bool failed;
  Buffer<char> body;

  [[nodiscard]] std::string_view text() const { return {body.data(), body.size()}; }
};

/// Repeats `step(bytes done)`, a send or a receive, until `size` bytes have gone through.
template <class Step>
bool transfer(std::size_t size, const Step& step) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = step(done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return true;
}

bool send_message(int socket, bool failed, std::string_view body) {
  const auto send_all = [&](const char* bytes, std::size_t size) {
    return transfer(size, [&](std::size_t done) {
      return send(socket, bytes + done, size - done, MSG_NOSIGNAL);
    });
  };
  const std::array<std::uint64_t, 2> head{failed ? 1U : 0U, body.size()};
  return send_all(reinterpret_cast<const char*>(head.data()), sizeof(head)) &&
         send_all(body.data(), body.size());
}

std::optional<Message> receive_message(int socket) {
  const auto receive_all = [&](char* bytes, std::size_t size) {
    return transfer(size,
                    [&](std::size_t done) { return recv(socket, bytes + done, size - done, 0); });
  };
  std::array<std::uint64_t, 2> head{};
  if (!receive_all(reinterpret_cast<char*>(head.data()), sizeof(head))) return std::nullopt;
  Message message{head[0] != 0, Buffer<char>(head[1])};
  if (!receive_all(message.body.data(), head[1])) return std::nullopt;
  return message;
}

void check_start(int code) {
  if (code == 0) return;
  throw input_error("no process could be started to read it (" + system_message(code) + ")",
                    "Check that voxseg is installed whole, with " VOXSEG_READER
                    ", and the limits on processes");
}

/// Beside the library, whichever program has loaded that.
std::string reader_program() {
  Dl_info library{};
  check_start(dladdr(reinterpret_cast<void*>(&reader_program), &library) != 0 ? 0 : ENOENT);
  return Path(library.dli_fname).parent_path() / VOXSEG_READER;
}

void set_soft_limit(decltype(RLIMIT_CORE) resource, rlim_t value) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return;
  limit.rlim_cur = std::min(value, limit.rlim_max);
  setrlimit(resource, &limit);
}

}  // namespace

void Worker::start() {
  std::array<int, 2> ends{};
  check_start(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno);
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);

  posix_spawn_file_actions_t actions;
  check_start(posix_spawn_file_actions_init(&actions));
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, posix_spawn_file_actions_destroy);
  check_start(posix_spawn_file_actions_adddup2(&actions, theirs.get(), kWorkerSocket));
  // The libraries' chatter can quote a file's contents, and so a patient's name.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    check_start(posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0));
  }
  std::string program = reader_program();
  const std::array<char*, 2> arguments{program.data(), nullptr};
  check_start(
      posix_spawn(&process_, program.c_str(), &actions, nullptr, arguments.data(), environ));
  socket_ = std::move(ours);
}

int Worker::stop() {
  int status = 0;
  if (!socket_) return status;
  socket_ = Descriptor();
  kill(process_, SIGKILL);
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

Buffer<char> Worker::ask(std::string_view request) {
  if (!socket_) start();
  std::optional<Message> reply;
  if (send_message(socket_.get(), false, request)) reply = receive_message(socket_.get());
  if (!reply) {
    const int status = stop();
    throw damaged(WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF
                      ? "it is damaged: reading it does not end"
                      : "it is damaged: its contents are inconsistent");
  }
  if (reply->failed) {
    const std::string text(reply->text());
    throw Error(Fault::input, "", text.substr(0, text.find('\0')))
        .followed_by(text.substr(text.find('\0') + 1));
  }
  return std::move(reply->body);
}

void for_each_with(std::vector<Worker>& workers, std::size_t count,
                   const std::function<void(Worker&, std::size_t)>& body) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<std::size_t> next = 0;
  for_pieces(std::min(workers.size(), divide_up(count, kItemsPerWorker)), 1, [&](Range lane) {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        body(workers[lane.begin], index);
      } catch (...) {
        failures[index] = std::current_exception();
        next = count;
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void serve(const std::function<void(std::string_view, const Reply&)>& handler) {
  set_soft_limit(RLIMIT_CORE, 0);  // A core dump would hold patient data.
  std::signal(SIGINT, SIG_IGN);    // What Ctrl-C means is for its caller to say.
  while (const std::optional<Message> request = receive_message(kWorkerSocket)) {
    if (const Descriptor printed(memfd_create("printed", 0)); printed) {
      dup2(printed.get(), STDERR_FILENO);
    }
    const auto fail = [](const Error& error) {
      send_message(kWorkerSocket, true, error.text() + '\0' + error.details());
    };
    try {
      handler(request->text(),
              [](std::string_view reply) { send_message(kWorkerSocket, false, reply); });
    } catch (const Error& error) {
      fail(error);
    } catch (const std::exception&) {
      // The parsers answer damage with any kind of exception, logic errors among them.
      fail(damaged("it is damaged: its contents are inconsistent"));
    }
  }
}

void limit_request(double bytes) {
  // Processor time, so that a slow disk or a busy machine never counts against a file.
  const itimerval allowance{{}, {static_cast<time_t>(10 + bytes / 1e6), 0}};
  setitimer(ITIMER_PROF, &allowance, nullptr);
#ifndef __SANITIZE_ADDRESS__
  // A parsed header takes many times the space of its bytes.
  set_soft_limit(RLIMIT_DATA, static_cast<rlim_t>(0x1p29 + 64 * bytes));
#endif
}

bool has_printed(std::string_view part) {
  std::string text(1 << 16, '\0');
  text.resize(std::max<ssize_t>(pread(STDERR_FILENO, text.data(), text.size(), 0), 0));
  return text.find(part) != std::string::npos;
}

}  // namespace voxseg::io
