#include "api/chosen_backends.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <sstream>

#include "api/built_in_backends.h"
#include "backends/plugin/library.h"
#include "backends/plugin/plugin_backend.h"
#include "graph/fail.h"
#include "graph/forks.h"
#include "graph/levers.h"
#include "runtime/resources.h"

namespace veery {
namespace {

constexpr int kMaxThreads = 1024;

class AbsentBackend final : public Backend {
 public:
  AbsentBackend(std::string name, std::string reason)
      : name_(std::move(name)), reason_(std::move(reason)) {}

  const std::string& reason() const { return reason_; }
  std::string_view name() const override { return name_; }
  bool offers(Precision /*precision*/) const override { return false; }
  std::optional<std::string> refusal(const Graph& /*graph*/, const Node& /*node*/) const override {
    return fmt::format("absent: {}", reason_);
  }
  std::unique_ptr<const CompiledRun> compile(const Graph& /*graph*/,
                                             NodeRun /*nodes*/) const override {
    fail(ErrorKind::backend, "{}", reason_);
  }

 private:
  std::string name_;
  std::string reason_;
};

std::vector<std::string> default_backends(const Backends& plugins) {
  const char* setting = std::getenv("VEERY_BACKENDS");  // NOLINT(concurrency-mt-unsafe)
  std::vector<std::string> names;
  std::istringstream list(setting != nullptr ? setting : "");
  for (std::string name; std::getline(list >> std::ws, name, ',');) {
    names.push_back(name.substr(0, name.find_last_not_of(' ') + 1));
  }
  if (!names.empty()) return names;
  for (const auto& plugin : plugins) names.emplace_back(plugin->name());
  names.emplace_back("cpu");
  return names;
}

bool has(const Backends& backends, std::string_view name) {
  return std::ranges::count(backends, name, &Backend::name) > 0;
}

template <class Make>
std::unique_ptr<const Backend> made_or_absent(std::string_view name, const Make& make) {
  try {
    return make();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::invalid_argument) throw;
    return std::make_unique<AbsentBackend>(std::string(name), error.what());
  }
}

std::optional<std::string> absence_of(const Backend& backend) {
  const auto* absent = dynamic_cast<const AbsentBackend*>(&backend);
  return absent != nullptr ? std::optional(absent->reason()) : std::nullopt;
}

// A child of fork inherits a driver that its parent has started, but not the driver's threads.
std::unique_ptr<const Backend> built_in(std::string_view name, const Options& options) {
  static std::map<std::string, int, std::less<>> devices;  // With the fork_count() at their start.
  return made_or_absent(name, [&] {
    auto lock = lock_against_fork();
    if (const auto used = devices.find(name);
        used != devices.end() && used->second != fork_count()) {
      fail(ErrorKind::backend, "the parent process used it before it forked");
    }
    lock.unlock();
    auto backend = make_built_in_backend(name, options);
    lock.lock();
    if (!backend->survives_fork()) devices.emplace(name, fork_count());
    return backend;
  });
}

Backends load_plugins(const Options& options) {
  // Placements and profiles use these two as they would a backend's name.
  std::vector<std::string_view> taken = built_in_backend_names();
  taken.insert(taken.end(), {"none", "caller"});
  Backends plugins;
  for (const std::filesystem::path& path : options.plugins) {
    const auto library = plugin::load_library(path);
    const std::string_view name = library->name;
    if (std::ranges::count(taken, name) > 0 || has(plugins, name)) {
      fail(ErrorKind::invalid_argument, "cannot load plugin '{}': the name '{}' is taken",
           path.string(), name);
    }
    plugins.push_back(made_or_absent(name, [&] { return make_plugin_backend(library); }));
  }
  return plugins;
}

}  // namespace

ChosenBackends choose_backends(const Options& options, Backends supplied) {
  if (options.threads < 1 || options.threads > kMaxThreads) {
    fail(ErrorKind::invalid_argument, "the number of threads must be from 1 to {}, not {}",
         kMaxThreads, options.threads);
  }
  ChosenBackends chosen{.options = options, .others = load_plugins(options)};
  auto& [complete, preferred, others] = chosen;
  // Threads that wait for a core only slow the others down.
  if (options.threads > 1 && is_on(Lever::thread_cap)) {
    complete.threads = std::min(options.threads, available_cores());
  }
  std::ranges::move(supplied, std::back_inserter(others));
  if (options.backends.empty()) complete.backends = default_backends(others);
  std::vector<std::string> order = complete.backends;
  order.emplace_back("reference");
  const auto make = [&](const std::string& name) {
    if (!has(chosen.others, name)) chosen.others.push_back(built_in(name, chosen.options));
    const auto absence = absence_of(**std::ranges::find(chosen.others, name, &Backend::name));
    if (absence && options.strict)
      fail(ErrorKind::backend, "backend '{}' is absent: {}", name, *absence);
  };
  std::ranges::for_each(order, make);
  for (const Hint& hint : options.hints) make(hint.backend);
  for (const std::string& name : order) {
    const auto backend = std::ranges::find(others, name, &Backend::name);
    if (backend == others.end()) continue;  // Named twice.
    preferred.push_back(std::move(*backend));
    others.erase(backend);
    if (name == "reference") break;
  }
  return chosen;
}

std::vector<BackendStatus> list_backends(const Options& options) {
  std::vector<BackendStatus> all;
  for (const std::string_view name : built_in_backend_names()) {
    all.push_back({std::string(name), absence_of(*built_in(name, options))});
  }
  for (const auto& plugin : load_plugins(options))
    all.push_back({std::string(plugin->name()), absence_of(*plugin)});
  return all;
}

}  // namespace veery
