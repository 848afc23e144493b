#include "api/chosen_backends.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <variant>

#include "api/built_in_backends.h"
#include "graph/fail.h"

namespace veery {
namespace {

constexpr int kMaxThreads = 1024;

class AbsentBackend final : public Backend {
 public:
  AbsentBackend(std::string name, std::string reason)
      : name_(std::move(name)), reason_(std::move(reason)) {}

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

Backends load_plugins(const Options& options) {
  require_supported(options.plugins.empty(), "plugins are not supported");
  return {};
}

// The backend, or why it is absent.
std::variant<std::unique_ptr<const Backend>, std::string> try_built_in(std::string_view name,
                                                                       const Options& options) {
  try {
    return make_built_in_backend(name, options);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::invalid_argument) throw;
    return error.what();
  }
}

std::unique_ptr<const Backend> built_in_or_absent(const std::string& name, const Options& options) {
  auto made = try_built_in(name, options);
  const auto* absence = std::get_if<std::string>(&made);
  if (absence == nullptr) return std::get<0>(std::move(made));
  if (options.strict) fail(ErrorKind::backend, "backend '{}' is absent: {}", name, *absence);
  return std::make_unique<AbsentBackend>(name, *absence);
}

}  // namespace

ChosenBackends choose_backends(const Options& options) {
  if (options.threads < 1 || options.threads > kMaxThreads) {
    fail(ErrorKind::invalid_argument, "the number of threads must be from 1 to {}, not {}",
         kMaxThreads, options.threads);
  }
  ChosenBackends chosen{.options = options, .others = load_plugins(options)};
  auto& [complete, preferred, others] = chosen;
  if (options.backends.empty()) complete.backends = default_backends(others);
  std::vector<std::string> order = complete.backends;
  order.emplace_back("reference");
  const auto make = [&](const std::string& name) {
    if (!has(chosen.others, name)) chosen.others.push_back(built_in_or_absent(name, options));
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
  for (const std::string_view name : {"cpu", "reference"}) {
    all.push_back({std::string(name), std::nullopt});
    const auto made = try_built_in(name, options);
    if (const auto* absence = std::get_if<std::string>(&made)) all.back().absence = *absence;
  }
  for (const auto& plugin : load_plugins(options))
    all.push_back({std::string(plugin->name()), std::nullopt});
  return all;
}

}  // namespace veery
