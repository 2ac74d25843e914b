// waits.h: the memory operations that a wave has issued and not yet waited for.
//
// An operation takes effect when it is issued. Its destination then counts as pending until a wait
// guarantees, whatever the timing, that it has returned.
#ifndef GABBRO_RUNTIME_EMU_WAITS_H
#define GABBRO_RUNTIME_EMU_WAITS_H

#include "runtime/emu/lds.h"

// A wait for N in an ordered queue leaves the latest N. Other queues yield only to a wait for 0.
typedef enum {
  QUEUE_VECTOR, // Ordered: global, buffer and scratch operations.
  QUEUE_LDS,    // Ordered.
  QUEUE_SCALAR,
  QUEUE_FLAT_VECTOR, // Flat operations, by where their addresses lead.
  QUEUE_FLAT_LDS,
  QUEUE_COUNT,
} QueueId;

typedef struct {
  const Instruction *by;
  Destination destination;
  uint64_t issued_at; // The wave's `work` then.
  LdsAccess lds;
} Pending;

// No counter reaches this, so an operation with this many after it has returned.
enum { QUEUE_CAPACITY = 64 };

typedef struct {
  unsigned oldest, count;
  Pending entries[QUEUE_CAPACITY];
} Queue;

typedef struct {
  uint64_t registers[REGISTER_WORDS + 1];
  int direct_loads;
  Queue queues[QUEUE_COUNT];
} Waits;

static inline Pending *queue_entry(Queue *queue, unsigned age) {
  return &queue->entries[(queue->oldest + age) % QUEUE_CAPACITY];
}

static inline bool waits_block(const Waits *waits, const Footprint *footprint) {
  uint64_t clash = 0;
  for (int i = 0; i < footprint->count; i++)
    clash |= waits->registers[footprint->word[i]] & footprint->bits[i];
  return clash != 0;
}

void waits_reset(Waits *waits);

// Fails, naming a register of the footprint and the load that is pending on it.
bool waits_report(Wave *wave, const Footprint *footprint);

// Fails if a pending load might write the destination after this instruction does.
bool waits_claim(Wave *wave, QueueId id, const Instruction *instruction);

// `lds` is NULL for an operation that does not touch LDS.
void waits_push(Wave *wave, QueueId id, const Instruction *instruction, const LdsAccess *lds);

// `wait` lets at most `allowed` operations of the queue stay pending.
void waits_retire(Wave *wave, QueueId id, unsigned allowed, const Instruction *wait);

// Direct loads and LDS instructions take different paths, so even within a wave only a wait orders
// them. Fails if `access` conflicts with a pending operation of the other path.
bool waits_check_lds(Wave *wave, const LdsAccess *access);

#endif
