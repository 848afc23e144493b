// Fills a session's inputs from the files that a person named, and says what it did to them.
#pragma once

#include <string>
#include <vector>

#include "commands.h"
#include "veery/session.h"

namespace veery::cli {

// Returns the notes for the person, to be shown once nothing can fail.
[[nodiscard]] std::vector<std::string> fill_inputs(Session& session, const CommonArguments& common);

}  // namespace veery::cli
