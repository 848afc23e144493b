// A plugin's shared library, loaded and checked.
#pragma once

#include <filesystem>
#include <memory>

#include "veery/plugin.h"

namespace veery::plugin {

// The library stays loaded while the result lives. The path is never searched for.
std::shared_ptr<const VeeryPlugin> load_library(const std::filesystem::path& path);

}  // namespace veery::plugin
