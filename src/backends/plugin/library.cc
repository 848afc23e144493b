#include "backends/plugin/library.h"

#include <dlfcn.h>

#include "graph/fail.h"

namespace veery::plugin {
namespace {

void check(const VeeryPlugin* plugin) {
  if (plugin == nullptr) fail(ErrorKind::invalid_argument, "its veery_plugin() gave nothing");
  require_supported(plugin->version == VEERY_PLUGIN_VERSION,
                    "it is built for version {} of the plugin interface, and this Veery has "
                    "version {}: build it with this Veery's plugin.h",
                    plugin->version, VEERY_PLUGIN_VERSION);
  const std::string_view name = plugin->name != nullptr ? plugin->name : "";
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != name.npos) {
    fail(ErrorKind::invalid_argument,
         "its name must be of lower-case letters, digits, '_' and '-', not '{}'", name);
  }
  if (plugin->refusal == nullptr || plugin->compile == nullptr || plugin->release == nullptr ||
      plugin->run == nullptr) {
    fail(ErrorKind::invalid_argument, "it lacks one of refusal, compile, release and run");
  }
}

std::shared_ptr<const VeeryPlugin> load(const std::filesystem::path& path) {
  std::error_code error;
  // dlopen would look for a name without a slash in the system's folders.
  const std::filesystem::path file = std::filesystem::canonical(path, error);
  if (error) fail(ErrorKind::invalid_argument, "{}", error.message());
  if (!std::filesystem::is_regular_file(file, error))
    fail(ErrorKind::invalid_argument, "it is not a file");
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail(ErrorKind::invalid_argument, "{}", dlerror());
  const std::shared_ptr<void> library(handle, dlclose);
  const auto entry = reinterpret_cast<decltype(&veery_plugin)>(dlsym(handle, "veery_plugin"));
  if (entry == nullptr) fail(ErrorKind::invalid_argument, "it does not export veery_plugin");
  const VeeryPlugin* plugin = entry();
  check(plugin);
  return {library, plugin};
}

}  // namespace

std::shared_ptr<const VeeryPlugin> load_library(const std::filesystem::path& path) {
  return in_context([&] { return fmt::format("cannot load plugin '{}'", path.string()); },
                    [&] { return load(path); });
}

}  // namespace veery::plugin
