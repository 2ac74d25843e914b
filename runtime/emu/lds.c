#include "runtime/emu/lds.h"

#include "base/error.h"
#include "base/util.h"
#include "runtime/emu/memory.h"

#include <inttypes.h>
#include <stdlib.h>

enum { HISTORY = 1024 };

// Sets of bytes are bitmaps, one for each kind of access.
struct Lds {
  uint32_t bytes;
  size_t words;
  uint8_t *data;
  uint64_t *touched[ACCESS_KINDS];   // In this turn.
  uint64_t *forbidden[ACCESS_KINDS]; // By the earlier turns of this round.
  bool is_touched[ACCESS_KINDS];
  LdsAccess history[HISTORY]; // The round's latest accesses, to name the other side of a race.
  size_t recorded;
};

static const char *const verbs[ACCESS_KINDS] = {"reads", "writes", "updates"};

static bool conflicts(AccessKind x, AccessKind y) { return x != y || x == ACCESS_STORE; }

Lds *lds_create(uint32_t bytes) {
  Lds *lds = malloc(sizeof *lds);
  size_t words = bytes / 64 + 2;
  uint64_t *bitmaps = calloc(words * 2 * ACCESS_KINDS, sizeof *bitmaps);
  uint8_t *data = malloc((size_t)bytes + 1);
  if (!lds || !bitmaps || !data) {
    free(lds);
    free(bitmaps);
    free(data);
    return NULL;
  }
  lds->bytes = bytes;
  lds->words = words;
  lds->data = data;
  for (int kind = 0; kind < ACCESS_KINDS; kind++) {
    lds->touched[kind] = bitmaps + kind * words;
    lds->forbidden[kind] = bitmaps + (ACCESS_KINDS + kind) * words;
    lds->is_touched[kind] = false;
  }
  lds->recorded = 0;
  return lds;
}

void lds_destroy(Lds *lds) {
  if (!lds)
    return;
  free(lds->touched[0]);
  free(lds->data);
  free(lds);
}

uint8_t *lds_data(Lds *lds) { return lds->data; }

void lds_reset(Lds *lds) { memset(lds->data, POISON_BYTE, lds->bytes); }

void lds_begin_round(Lds *lds) {
  if (lds->recorded > 0)
    memset(lds->forbidden[0], 0, ACCESS_KINDS * lds->words * sizeof(uint64_t));
  lds->recorded = 0;
}

HOT static void include(uint64_t *restrict set, const uint64_t *restrict more, size_t words) {
  for (size_t i = 0; i < words; i++)
    set[i] |= more[i];
}

void lds_end_turn(Lds *lds) {
  for (int kind = 0; kind < ACCESS_KINDS; kind++) {
    if (!lds->is_touched[kind])
      continue;
    for (int other = 0; other < ACCESS_KINDS; other++)
      if (conflicts(kind, other))
        include(lds->forbidden[other], lds->touched[kind], lds->words);
    memset(lds->touched[kind], 0, lds->words * sizeof(uint64_t));
    lds->is_touched[kind] = false;
  }
}

static bool touches(const LdsAccess *access, Span span, uint32_t *out_address) {
  for (int part = 0; part < access->parts; part++) {
    FOR_ACTIVE_LANES(lane, access->lanes) {
      uint32_t address = lds_address(access, part, lane);
      if (address < span.end && span.start < address + access->bytes) {
        *out_address = (uint32_t)max64(address, span.start);
        return true;
      }
    }
  }
  return false;
}

bool lds_overlap(const LdsAccess *x, const LdsAccess *y, uint32_t *out_address) {
  uint32_t ignored = 0;
  if (x->span.end <= y->span.start || y->span.end <= x->span.start ||
      !touches(x, y->span, &ignored) || !touches(y, x->span, &ignored))
    return false;
  for (int part = 0; part < y->parts; part++) {
    FOR_ACTIVE_LANES(lane, y->lanes) {
      uint32_t address = lds_address(y, part, lane);
      if (touches(x, (Span){address, address + y->bytes}, out_address))
        return true;
    }
  }
  return false;
}

static bool report_race(const Lds *lds, const LdsAccess *access, GabbroError *error) {
  for (size_t i = 0; i < lds->recorded && i < HISTORY; i++) {
    const LdsAccess *other = &lds->history[i];
    uint32_t address = 0;
    if (other->wave != access->wave && conflicts(other->kind, access->kind) &&
        lds_overlap(access, other, &address))
      return fail(error,
                  "LDS race: it %s byte %u, which wave %d %s in `%s` at 0x%" PRIx64
                  ", with no wait and barrier between them",
                  verbs[access->kind], address, other->wave, verbs[other->kind],
                  other->by->listed->text, other->by->listed->address);
  }
  return fail(error, "LDS race: it %s bytes that another wave uses, with no barrier between them",
              verbs[access->kind]);
}

bool lds_record(Lds *lds, LdsAccess *access, GabbroError *error) {
  const uint64_t *forbidden = lds->forbidden[access->kind];
  uint64_t *touched = lds->touched[access->kind];
  uint32_t bytes = access->bytes, limit = lds->bytes, lowest = limit, highest = 0;
  uint64_t ones = (UINT64_C(1) << bytes) - 1, clash = 0;
  for (int part = 0; part < access->parts; part++) {
    FOR_ACTIVE_LANES(lane, access->lanes) {
      uint32_t address = lds_address(access, part, lane);
      if ((uint64_t)address + bytes > limit)
        return fail(error, "lane %d %s %u bytes at LDS address %u, beyond the workgroup's %u bytes",
                    (int)lane, verbs[access->kind], bytes, address, limit);
      lowest = address < lowest ? address : lowest;
      highest = address > highest ? address : highest;
      uint32_t word = address / 64, bit = address % 64;
      clash |= forbidden[word] & ones << bit;
      touched[word] |= ones << bit;
      if (bit + bytes > 64) {
        clash |= forbidden[word + 1] & ones >> (64 - bit);
        touched[word + 1] |= ones >> (64 - bit);
      }
    }
  }
  access->span = (Span){lowest, highest + bytes};
  if (clash)
    return report_race(lds, access, error);
  lds->is_touched[access->kind] = true;
  lds->history[lds->recorded++ % HISTORY] = *access;
  return true;
}

// The most distinct dwords that the lanes of one phase want from one bank.
static int conflict_degree(const LdsAccess *access, int part, uint64_t lanes, int banks) {
  enum { MAX_BANKS = 64 };
  uint32_t wanted[MAX_BANKS][MAX_LANES];
  int counts[MAX_BANKS] = {0}, degree = 1;
  FOR_ACTIVE_LANES(lane, lanes & access->lanes) {
    uint32_t address = lds_address(access, part, lane);
    for (uint32_t dword = address / 4; dword <= (address + access->bytes - 1) / 4; dword++) {
      int bank = (int)dword % banks, at = 0;
      while (at < counts[bank] && wanted[bank][at] != dword)
        at++;
      wanted[bank][at] = dword;
      counts[bank] = max_int(counts[bank], at + 1);
      degree = max_int(degree, counts[bank]);
    }
  }
  return degree;
}

static uint64_t phase_of(const LdsPhases *phases, int lane) {
  uint64_t members = UINT64_C(1) << lane;
  for (int i = 0; i < COUNT_OF(phases->basis) && phases->basis[i]; i++)
    FOR_ACTIVE_LANES(member, members) { members |= UINT64_C(1) << (member ^ phases->basis[i]); }
  return members;
}

LdsCost lds_cost(const Chip *chip, const LdsAccess *access) {
  const LdsPhases *by_width = access->kind == ACCESS_LOAD ? chip->lds.read : chip->lds.write;
  const LdsPhases *phases = &by_width[(access->bytes > 4) + (access->bytes > 8)];
  LdsCost cost = {0};
  for (uint64_t left = UINT64_MAX >> (64 - chip->family->wave_size); left;) {
    uint64_t lanes = phase_of(phases, __builtin_ctzll(left));
    left &= ~lanes;
    for (int part = 0; part < access->parts; part++) {
      cost.phases++;
      cost.cycles += conflict_degree(access, part, lanes, phases->banks);
    }
  }
  return cost;
}
