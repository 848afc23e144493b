// The results as JSON, in one file because the library is slow to compile.
#pragma once

#include <span>

#include "measure.h"
#include "outputs.h"

namespace veery::cli {

void print_json(std::span<const Output> outputs, double load_ms, double run_ms);
void print_json(const Measurement& measurement);

}  // namespace veery::cli
