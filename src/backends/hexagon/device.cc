#include "backends/hexagon/device.h"

#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>

#include "backends/hexagon/dsp/protocol.h"

namespace veery::hexagon {
namespace {

// One life of a DSP, and what it holds.
class Connection {
 public:
  explicit Connection(const Target& target) : target_(target), transport_(target.start()) {}

  void run(const CompiledPartition& partition, std::span<const std::byte> inputs,
           std::span<std::byte> outputs, Interruption& interruption) {
    interruption_ = &interruption;
    if (!held_.contains(partition.block)) release_unused();
    const Address address = address_of(partition.block);
    if (partition.arena_bytes > arena_.bytes) {
      if (arena_.bytes > 0) release(arena_);
      arena_ = allocate(partition.arena_bytes);
    }
    ask({.action = Action::run, .address = address, .arena = arena_.address}, inputs, outputs,
        partition.packets);
  }

 private:
  struct Allocation {
    Address address = 0;
    uint32_t bytes = 0;
  };

  Address ask(Request request, std::span<const std::byte> payload = {},
              std::span<std::byte> results = {}, double packets = 0) {
    const double work = packets + static_cast<double>(payload.size() + results.size());
    Deadline deadline(target_.least_wait + work * target_.wait_per_packet, *interruption_);
    request.serial = ++serial_;
    transport_->send(std::as_bytes(std::span(&request, 1)), deadline);
    transport_->send(payload, deadline);
    transport_->receive(results, deadline);
    Reply reply{};
    transport_->receive(std::as_writable_bytes(std::span(&reply, 1)), deadline);
    if (reply.magic != Reply::kMagic || reply.serial != request.serial) {
      fail(ErrorKind::backend, "the DSP sent something that is not a reply");
    }
    return reply.address;
  }

  Allocation allocate(size_t size) {
    const auto bytes = static_cast<uint32_t>(size);
    const Address address = ask({.action = Action::allocate, .bytes = bytes});
    if (address == 0) fail(ErrorKind::backend, "the DSP has no room for {} bytes", bytes);
    return {address, bytes};
  }

  void release(Allocation allocation) {
    ask({.action = Action::release, .address = allocation.address, .bytes = allocation.bytes});
  }

  void release_unused() {
    std::erase_if(held_, [&](const auto& entry) {
      if (!entry.first.expired()) return false;
      release(entry.second);
      return true;
    });
  }

  Address address_of(const std::shared_ptr<const Block>& block) {
    if (const auto known = held_.find(block); known != held_.end()) return known->second.address;
    std::vector<std::byte> linked;
    if (!block->links.empty()) linked = block->bytes;
    for (const auto& [offset, other] : block->links) {
      const Address address = address_of(other);
      std::memcpy(&linked[offset], &address, sizeof(address));
    }
    const auto [address, bytes] = held_[block] = allocate(block->bytes.size());
    ask({.action = Action::write, .address = address, .bytes = bytes},
        linked.empty() ? block->bytes : linked);
    return address;
  }

  const Target& target_;
  std::unique_ptr<Transport> transport_;
  Interruption* interruption_ = nullptr;  // Of the run whose turn it is.
  std::map<std::weak_ptr<const Block>, Allocation, std::owner_less<>> held_;
  Allocation arena_;
  uint32_t serial_ = 0;
};

}  // namespace

// The child of a fork makes its own: the DSP is its parent's, and the turn may be that of a thread
// which the child does not have.
struct Device::InProcess {
  InProcess() = default;
  InProcess(const InProcess&) = delete;
  InProcess& operator=(const InProcess&) = delete;
  ~InProcess() { disconnect(); }

  // A connection that was in use at the fork may be half changed, so it is left as it is.
  void disconnect() {
    const std::unique_lock idle(turn, std::try_to_lock);
    if (idle) {
      connection.reset();
    } else {
      std::ignore = connection.release();
    }
  }

  pid_t process = getpid();
  std::timed_mutex turn;
  std::unique_ptr<Connection> connection;
  std::unique_ptr<InProcess> inherited;  // Other threads may be about to look at it.
};

Device::Device(Target target) : target_(std::move(target)), current_(new InProcess) {}

Device::~Device() { delete current_.load(); }

Device::InProcess& Device::in_this_process() {
  InProcess* known = current_.load();
  if (known->process == getpid()) return *known;
  auto own = std::make_unique<InProcess>();
  if (!current_.compare_exchange_strong(known, own.get())) return *known;
  own->inherited.reset(known);
  known->disconnect();
  return *own.release();
}

void Device::run(const CompiledPartition& partition, std::span<const std::byte> inputs,
                 std::span<std::byte> outputs, Interruption& interruption) {
  InProcess& own = in_this_process();
  std::unique_lock turn(own.turn, std::defer_lock);
  do {
    interruption.check();
  } while (!turn.try_lock_for(Deadline::kLongestWait));
  try {
    if (!own.connection) own.connection = std::make_unique<Connection>(target_);
    own.connection->run(partition, inputs, outputs, interruption);
  } catch (...) {
    own.connection.reset();
    throw;
  }
}

}  // namespace veery::hexagon
