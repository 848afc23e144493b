// A program's DSP. It starts at the first run, and again at the next after any failure; the host
// keeps what it has sent for that. Runs from several threads take turns.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "backends/hexagon/transport.h"
#include "graph/memory_budget.h"

namespace veery::hexagon {

// Data that the DSP gets when a run first needs it, and keeps while the host does.
struct Block {
  struct Link {
    size_t offset;  // Where the DSP's copy holds the other's address.
    std::shared_ptr<const Block> block;
  };

  explicit Block(size_t size = 0) { grow_to(size); }
  // Adds zeros. Both copies count against max_memory.
  void grow_to(size_t size) {
    charge.add(2 * (size - bytes.size()));
    bytes.resize(size);
  }

  std::vector<std::byte> bytes;
  std::vector<Link> links;
  MemoryCharge charge;
};

struct CompiledPartition {
  std::shared_ptr<const Block> block;  // Holds a Partition.
  size_t arena_bytes = 0;
  double packets = 0;  // About how many a run takes.
};

class Device {
 public:
  explicit Device(Target target);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  // The tensors follow one another, in the order of the partition's ports.
  void run(const CompiledPartition& partition, std::span<const std::byte> inputs,
           std::span<std::byte> outputs, Interruption& interruption);

 private:
  struct InProcess;

  InProcess& in_this_process();

  Target target_;
  std::atomic<InProcess*> current_;
};

}  // namespace veery::hexagon
