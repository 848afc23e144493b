// A backend behind the C interface of veery/plugin.h.
#pragma once

#include "runtime/backend.h"
#include "veery/plugin.h"

namespace veery {

// Throws a `backend` error, with the plugin's reason, if it does not open.
std::unique_ptr<const Backend> make_plugin_backend(std::shared_ptr<const VeeryPlugin> plugin);

}  // namespace veery
