// Answers the host's requests. It trusts them: the host built this program, and checked the model.
#include "backends/hexagon/dsp/kernels.h"
#include "backends/hexagon/dsp/system.h"

namespace veery::hexagon::dsp {
namespace {

void run_command(const Memory& memory, const Command& command) {
  const Call call{memory,
                  memory.at(command.input),
                  memory.at(command.second),
                  memory.at(command.table),
                  memory.at(command.scratch),
                  memory.at(command.output)};
  switch (command.kernel) {
    case Kernel::product:
      return run(call, *memory.at<Product>(command.arguments));
    case Kernel::depthwise:
      return run(call, *memory.at<Depthwise>(command.arguments));
    case Kernel::add_bias:
      return run(call, *memory.at<AddBias>(command.arguments));
    case Kernel::pool:
      return run(call, *memory.at<Pool>(command.arguments));
    case Kernel::binary:
      return run(call, *memory.at<Binary>(command.arguments));
    case Kernel::look_up:
      return run(call, *memory.at<LookUp>(command.arguments));
    case Kernel::dequantize:
      return run(call, *memory.at<Dequantize>(command.arguments));
    case Kernel::softmax:
      return run(call, *memory.at<Softmax>(command.arguments));
    case Kernel::copy:
      return run(call, *memory.at<Copy>(command.arguments));
  }
}

void run_partition(const Partition* partition, Address arena) {
  const Memory memory{reinterpret_cast<const Place*>(partition + 1), arena};
  for (const Port& port : memory.all(partition->inputs))
    receive(memory.at(port.tensor), port.bytes);
  for (const Command& command : memory.all(partition->commands)) run_command(memory, command);
  for (const Port& port : memory.all(partition->outputs)) send(memory.at(port.tensor), port.bytes);
}

}  // namespace

void serve() {
  for (;;) {
    Request request;
    receive(&request, sizeof(request));
    Reply reply{Reply::kMagic, request.serial, 0};
    switch (request.action) {
      case Action::allocate:
        reply.address = allocate(request.bytes + kSlackBytes);
        break;
      case Action::release:
        release(request.address, request.bytes + kSlackBytes);
        break;
      case Action::write:
        receive(reinterpret_cast<void*>(request.address), request.bytes);
        break;
      case Action::run:
        run_partition(reinterpret_cast<const Partition*>(request.address), request.arena);
        break;
    }
    send(&reply, sizeof(reply));
  }
}

}  // namespace veery::hexagon::dsp
