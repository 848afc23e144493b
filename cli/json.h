// The results as JSON, in one file because the library is slow to compile.
#pragma once

#include "answer.h"
#include "measure.h"

namespace veery::cli {

void print_json(const Outcome& outcome, double load_ms);
void print_json(const Measurement& measurement);

// A line of a folder's results, which starts with {"id":"ID". It leaves out the values that the
// answer has already put into words.
std::string result_line(std::string_view id, const Path& file, const Outcome& outcome);

}  // namespace veery::cli
