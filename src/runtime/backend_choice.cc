#include "runtime/backend_choice.h"

#include <algorithm>

#include "graph/fail.h"

namespace veery {

BackendChoice::BackendChoice(Backends preferred, Backends others, const Options& options)
    : all_(std::move(preferred)),
      fallback_is_listed_(std::ranges::count(options.backends, all_.back()->name()) > 0),
      allows_import_(options.allow_import) {
  for (const auto& backend : all_) preferred_.push_back(backend.get());
  std::ranges::move(others, std::back_inserter(all_));
  for (const Hint& hint : options.hints) {
    const auto backend = std::ranges::find(all_, hint.backend, &Backend::name);
    if (backend == all_.end()) {
      fail(ErrorKind::invalid_argument, "a hint names the unknown backend '{}'", hint.backend);
    }
    std::vector<const Backend*> order{backend->get()};
    std::ranges::remove_copy(preferred_, std::back_inserter(order), backend->get());
    const auto entry = hinted_.try_emplace({hint.subgraph, hint.index}, order).first;
    if (entry->second != order) {
      fail(ErrorKind::invalid_argument, "operator {} of subgraph {} has hints for both {} and {}",
           hint.index, hint.subgraph, entry->second[0]->name(), hint.backend);
    }
  }
}

std::span<const Backend* const> BackendChoice::candidates(int subgraph, int origin) const {
  const auto hint = hinted_.find({subgraph, origin});
  return hint == hinted_.end() ? preferred_ : hint->second;
}

bool BackendChoice::was_asked_for(const Placement& placement) const {
  const auto hint = hinted_.find({placement.subgraph, placement.index});
  if (hint != hinted_.end()) return placement.backend == hint->second[0]->name();
  return fallback_is_listed_ || placement.backend != fallback().name();
}

void check_hints(const Module& module, std::span<const Hint> hints) {
  for (const Hint& hint : hints) {
    if (hint.subgraph < 0 || hint.subgraph >= std::ssize(module.graphs)) {
      fail(ErrorKind::invalid_argument, "a hint names subgraph {}: the model has {}", hint.subgraph,
           module.graphs.size());
    }
    const int64_t count = std::ssize(module.graphs[hint.subgraph].operator_names);
    if (hint.index < 0 || hint.index >= count) {
      fail(ErrorKind::invalid_argument, "a hint names operator {}: subgraph {} has {}", hint.index,
           hint.subgraph, count);
    }
  }
}

}  // namespace veery
