// Prints an answer for a person.
#pragma once

#include "answer.h"

namespace veery::cli {

std::string name_of(const Score& score);  // Its label, or else "index 7".

void print_answer(const Answer& answer);
void print_window(const Window& window);  // On one line for each output.

}  // namespace veery::cli
