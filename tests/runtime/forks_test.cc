#include "graph/forks.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "veery/error.h"

namespace veery {
namespace {

bool child_can_take(LongLock& lock) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      const std::lock_guard held(lock);
    } catch (const Error&) {
      _exit(1);
    }
    _exit(0);
  }
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFEXITED(status));
  return status == 0;
}

TEST(Forks, AChildIsToldOfALockThatWasHeld) {
  LongLock lock;
  {
    const std::lock_guard held(lock);
    EXPECT_FALSE(child_can_take(lock));
  }
  EXPECT_TRUE(child_can_take(lock));
}

}  // namespace
}  // namespace veery
