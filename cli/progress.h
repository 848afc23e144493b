// Counts a folder's files as they finish, on a line that a terminal sees redrawn.
#pragma once

#include <string_view>

#include "measure.h"

namespace veery::cli {

class Progress {
 public:
  Progress(size_t total, bool results_on_stdout);

  void count_success();
  void count_failure(std::string_view message);
  void clear();  // Makes room for a note.
  std::string summary() const;

  size_t succeeded = 0;
  size_t failed = 0;

 private:
  void draw();

  size_t total_;
  bool visible_;
  Stopwatch time_;
  double next_draw_ms_ = 0;
};

}  // namespace veery::cli
