// Lets Ctrl-C, and any other signal with a Python handler, reach a long run.
#pragma once

#include "veery/session.h"

namespace veery::python {

void note_main_thread();  // Once, on import.

// A long run of this session, on the main thread, ends with whatever a handler raises.
Session interruptible_session(const Program& program);

}  // namespace veery::python
