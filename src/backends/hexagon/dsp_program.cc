#include "backends/hexagon/dsp_program.h"

#ifdef VEERY_DSP_PROGRAM
asm(".pushsection .rodata\n"
    "veery_dsp_begin: .incbin \"" VEERY_DSP_PROGRAM
    "\"\n"
    "veery_dsp_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const std::byte veery_dsp_begin[], veery_dsp_end[];
#endif

namespace veery::hexagon {

std::span<const std::byte> dsp_program() {
#ifdef VEERY_DSP_PROGRAM
  return {veery_dsp_begin, veery_dsp_end};
#else
  return {};
#endif
}

}  // namespace veery::hexagon
