// A child of fork has only the thread that called it. What the others held stays locked for ever.
#pragma once

#include <mutex>

namespace veery {

// How many forks lie between this process and the one that loaded Veery.
int fork_count();

// One lock for the whole process, which fork waits for. Hold it briefly, and call nothing unknown.
[[nodiscard]] std::unique_lock<std::mutex> lock_against_fork();

}  // namespace veery
