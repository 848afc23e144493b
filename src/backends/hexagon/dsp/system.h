// All that the DSP's program needs from what it runs on: its end of the transport, and memory.
#pragma once

#include "backends/hexagon/dsp/protocol.h"

namespace veery::hexagon::dsp {

// These end the program if the host has gone.
void receive(void* data, uint32_t bytes);
void send(const void* data, uint32_t bytes);

// At a multiple of kVectorBytes; zero if there is no room.
Address allocate(uint32_t bytes);
void release(Address address, uint32_t bytes);

// The system calls this once.
[[noreturn]] void serve();

}  // namespace veery::hexagon::dsp
