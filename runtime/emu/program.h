// program.h: the kernels of a code object, decoded.
#ifndef GABBRO_RUNTIME_EMU_PROGRAM_H
#define GABBRO_RUNTIME_EMU_PROGRAM_H

#include "runtime/emu/chip.h"
#include "runtime/emu/emu.h"
#include "runtime/emu/instruction.h"

// Bits of the MODE register.
enum {
  MODE_ROUNDING = 0xf,
  MODE_F32_KEEPS_INPUTS = 1 << 4, // "Keeps": does not flush subnormals.
  MODE_F32_KEEPS_OUTPUTS = 1 << 5,
  MODE_F16_KEEPS_INPUTS = 1 << 6, // And f64.
  MODE_F16_KEEPS_OUTPUTS = 1 << 7,
  MODE_DENORMALS = 0xf0,
  MODE_DX10_CLAMP = 1 << 8,
  MODE_IEEE = 1 << 9,
};

typedef struct {
  const Chip *chip;
  const CodeObject *object;
  const ObjectKernel *info;
  Listing *listing;
  Instruction *instructions; // One for each of the listing, and one that stops a wave past the end.
  int vgprs, agprs, sgprs;   // As the descriptor declares them.
  uint32_t mode;
} Kernel;

struct EmuProgram {
  CodeObject *object;
  Kernel *kernels; // In the object's order.
};

static inline uint32_t bit_field(uint32_t word, int shift, int bits) {
  return low_bits(word >> shift, bits);
}

#endif
