// lds.h: a workgroup's LDS, and the check for races on it.
//
// Barriers cut a workgroup's run into rounds, and in each round the waves take one turn each. Any
// two accesses of one round by different waves are unordered, so if they share a byte, and are not
// both loads or both atomics, they race. An access that its wave has not waited for when it arrives
// at a barrier belongs to the next round as well.
#ifndef GABBRO_RUNTIME_EMU_LDS_H
#define GABBRO_RUNTIME_EMU_LDS_H

#include "runtime/emu/chip.h"
#include "runtime/emu/instruction.h"

typedef struct {
  uint32_t start, end;
} Span;

typedef struct {
  const Instruction *by;
  uint64_t lanes; // Zero for no access.
  int wave;
  AccessKind kind;
  uint32_t bytes;
  int parts;
  uint32_t offsets[2];
  Span span; // Around all its bytes, once it is recorded.
  uint32_t addresses[MAX_LANES];
} LdsAccess;

static inline uint32_t lds_address(const LdsAccess *access, int part, uint64_t lane) {
  return access->addresses[lane] + access->offsets[part];
}

typedef struct Lds Lds;

// NULL if out of memory.
Lds *lds_create(uint32_t bytes);
void lds_destroy(Lds *lds);
uint8_t *lds_data(Lds *lds);

// Poisons it for a new workgroup.
void lds_reset(Lds *lds);
void lds_begin_round(Lds *lds);
void lds_end_turn(Lds *lds);

// Records an access of the wave whose turn it is. Fails if it is out of bounds or races.
bool lds_record(Lds *lds, LdsAccess *access, GabbroError *error);

// Whether two recorded accesses share a byte, and if so the address of one.
bool lds_overlap(const LdsAccess *x, const LdsAccess *y, uint32_t *out_address);

typedef struct {
  int phases;
  int cycles; // Each phase times its conflict degree.
} LdsCost;

LdsCost lds_cost(const Chip *chip, const LdsAccess *access);

#endif
