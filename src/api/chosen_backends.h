// Makes the backends that Options name, whether built in or from plugins.
#pragma once

#include "runtime/backend_choice.h"

namespace veery {

struct ChosenBackends {
  Options options;     // With the default order of preference filled in.
  Backends preferred;  // These two are as BackendChoice takes them.
  Backends others;
};

// One that is absent refuses every node and says why, unless the options are strict.
// `supplied` ones count as plugins.
ChosenBackends choose_backends(const Options& options, Backends supplied = {});

}  // namespace veery
