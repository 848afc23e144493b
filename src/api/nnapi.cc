#include "api/nnapi.h"

#include "graph/graph.h"

namespace veery {

NnapiImport::NnapiImport(const nnapi::Network& network, std::span<const nnapi::Argument> arguments)
    : model_(nnapi::import_network(network, arguments, notes_)) {}

}  // namespace veery
