// A network's programs, and the sessions that its executions borrow.
#pragma once

#include <list>
#include <mutex>

#include "compat/nnapi/device.h"
#include "compat/nnapi/memory.h"
#include "veery/session.h"

namespace veery::nnapi {

// The program for the executions that agree with one lowering's assumptions.
class Variant {
 public:
  Variant(const NnapiImport& imported, const Options& options)
      : assumptions_(imported.notes().assumptions), program_(imported.model(), options) {}

  bool fits(std::span<const Argument> arguments) const;
  Session take_session();
  void give_back(Session session);

 private:
  const std::vector<Assumption> assumptions_;
  const Program program_;
  std::mutex mutex_;
  std::vector<Session> idle_;
};

class Compiled {
 public:
  Compiled(std::shared_ptr<const Network> network, const Devices& devices);

  const Network& network() const { return *network_; }
  // An input or an output, by its position.
  const Operand& operand(Access access, int64_t position) const;
  uint64_t serial() const { return serial_; }  // Never used again, unlike an address.
  // NNAPI allows timing and deadlines only then.
  void expect_one_device() const;

  std::shared_ptr<Variant> variant_for(std::span<const Argument> arguments);

 private:
  const std::shared_ptr<const Network> network_;
  const size_t device_count_;
  const Options options_;
  const uint64_t serial_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Variant>> variants_;  // The last used first.
};

}  // namespace veery::nnapi

struct ANeuralNetworksCompilation {
  std::shared_ptr<const veery::nnapi::Network> network;
  veery::nnapi::Devices devices{};  // None unless the caller chose them.
  bool closed = false;              // Finishing was tried.
  std::shared_ptr<veery::nnapi::Compiled> compiled{};

  const std::shared_ptr<veery::nnapi::Compiled>& finished() const {
    veery::nnapi::expect_state(compiled != nullptr, "the compilation is not finished");
    return compiled;
  }
};
