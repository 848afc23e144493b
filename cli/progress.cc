#include "progress.h"

#include <unistd.h>

#include "terminal.h"

namespace veery::cli {

Progress::Progress(size_t total, bool results_on_stdout)
    : total_(total),
      visible_(isatty(STDERR_FILENO) != 0 && !(results_on_stdout && isatty(STDOUT_FILENO) != 0)) {}

void Progress::count_success() {
  ++succeeded;
  draw();
}

void Progress::count_failure(std::string_view message) {
  ++failed;
  clear();
  note(fmt::format("skipped: {}", message));
  draw();
}

void Progress::clear() {
  if (visible_) fmt::print(stderr, "\r\x1b[K");
  next_draw_ms_ = 0;
}

std::string Progress::summary() const {
  const double seconds = time_.milliseconds() / 1000;
  return fmt::format("{} of {} in {:.1f} s, {:.1f} a second{}", succeeded, counted(total_, "file"),
                     seconds, static_cast<double>(succeeded) / seconds,
                     failed > 0 ? fmt::format(", {} failed", failed) : "");
}

void Progress::draw() {
  constexpr double kIntervalMs = 100;
  const double now = time_.milliseconds();
  if (!visible_ || now < next_draw_ms_) return;
  next_draw_ms_ = now + kIntervalMs;
  const auto done = static_cast<double>(succeeded + failed);
  fmt::print(stderr, "\r{}, {:.0f} s left\x1b[K", summary(),
             now / 1000 * (static_cast<double>(total_) - done) / done);
}

}  // namespace veery::cli
