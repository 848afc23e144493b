// A network under construction. What is made from it shares it, and so may outlive the handle.
#pragma once

#include "compat/nnapi/boundary.h"

struct ANeuralNetworksModel {
  enum class State : uint8_t { building, finished, invalid };

  State state = State::building;
  std::shared_ptr<veery::nnapi::Network> network = std::make_shared<veery::nnapi::Network>();

  veery::nnapi::Network& unfinished() {
    veery::nnapi::expect_state(state == State::building, "the model can no longer change");
    return *network;
  }
  std::shared_ptr<const veery::nnapi::Network> finished() const {
    veery::nnapi::expect_state(state == State::finished, "the model is not finished");
    return network;
  }
};
