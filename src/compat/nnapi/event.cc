#include "compat/nnapi/event.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

using namespace veery::nnapi;

namespace {

int duplicate(int fd) {
  const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
  expect_data(copy >= 0, "descriptor {} cannot be duplicated", fd);
  return copy;
}

void close_fence(const int* fd) {
  close(*fd);
  delete fd;
}

}  // namespace

int ANeuralNetworksEvent::wait() const {
  if (!fence) return result.get();
  pollfd watched{*fence, POLLIN};
  while (poll(&watched, 1, -1) < 0 && errno == EINTR) continue;
  return (watched.revents & (POLLIN | POLLERR)) == POLLIN ? ANEURALNETWORKS_NO_ERROR
                                                          : ANEURALNETWORKS_OP_FAILED;
}

int ANeuralNetworksEvent_createFromSyncFenceFd(int fd, ANeuralNetworksEvent** event) {
  return guarded(__func__, [&] {
    clear(event);
    expect_data(fd > 0, "{} is not the descriptor of a fence", fd);
    *event = new ANeuralNetworksEvent{.fence = {new int(duplicate(fd)), close_fence}};
  });
}

int ANeuralNetworksEvent_getSyncFenceFd(const ANeuralNetworksEvent* event, int* fd) {
  return guarded(__func__, [&] {
    expect_given(fd);
    *fd = -1;
    expect_given(event);
    expect_data(event->fence != nullptr, "the event has no fence");
    *fd = duplicate(*event->fence);
  });
}

int ANeuralNetworksEvent_wait(ANeuralNetworksEvent* event) {
  const int code = guarded(__func__, [&] { expect_given(event); });
  return code == ANEURALNETWORKS_NO_ERROR ? event->wait() : code;
}

void ANeuralNetworksEvent_free(ANeuralNetworksEvent* event) {
  if (event != nullptr && !event->fence) event->wait();
  delete event;
}
