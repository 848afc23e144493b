#include "signals.h"

#include <pthread.h>

#include "bindings.h"

namespace veery::python {
namespace {

unsigned long main_thread = 0;  // NOLINT(google-runtime-int): Python's type.

// Python runs handlers only on its main thread, so no other one waits for the GIL.
void run_handlers() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

void note_main_thread() {
  const nb::object thread = nb::module_::import_("threading").attr("main_thread")();
  main_thread = nb::cast<decltype(main_thread)>(thread.attr("ident"));
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
}

Session interruptible_session(const Program& program) {
  Session session(program);
  session.set_watcher(run_handlers);
  return session;
}

}  // namespace veery::python
