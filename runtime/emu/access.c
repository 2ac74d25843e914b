#include "runtime/emu/access.h"

#include "base/util.h"

#include <inttypes.h>

uint8_t *access_find(Wave *wave, uint64_t address, uint32_t bytes, AccessKind kind, int lane) {
  const Region *region = region_below(wave->memory, address);
  bool is_inside = region && region_holds(region, address, bytes);
  if (is_inside && (kind == ACCESS_LOAD || !region->is_read_only)) {
    wave->last_region = *region;
    return (uint8_t *)address;
  }
  const char *verb = kind == ACCESS_LOAD ? "reads" : "writes";
  if (is_inside)
    error_set(wave->error, "it writes to the kernel's arguments or code");
  else if (region && address - region->start < 2 * region->bytes + 4096)
    error_set(wave->error,
              "it %s outside every allocation: %u bytes at offset %" PRIu64 " of one of %" PRIu64
              " bytes",
              verb, bytes, address - region->start, region->bytes);
  else
    error_set(wave->error, "it %s outside every allocation: %u bytes at 0x%" PRIx64, verb, bytes,
              address);
  if (lane >= 0)
    error_prefix(wave->error, "lane %d", lane);
  return NULL;
}

void access_begin_lds(const Wave *wave, const Instruction *instruction, uint64_t lanes,
                      LdsAccess *out) {
  const MemoryInstruction *memory = &instruction->memory;
  out->by = instruction;
  out->lanes = lanes;
  out->wave = wave->index;
  out->kind = memory->is_direct ? ACCESS_STORE : memory->kind;
  out->bytes = memory->bytes;
  out->parts = memory->parts;
  out->offsets[0] = out->offsets[1] = 0;
}

// `count` is a constant where this is inlined, which unrolls the copy.
INLINE void copy_dwords(const Targets *targets, uint32_t *rows, size_t stride, int count,
                        bool is_load) {
  FOR_ACTIVE_LANES(lane, targets->lanes & ~targets->cut_short) {
    uint8_t *pointer = targets->pointers[lane];
    for (int i = 0; i < count; i++) {
      if (is_load)
        memcpy(&rows[i * stride + lane], pointer + 4 * i, 4);
      else
        memcpy(pointer + 4 * i, &rows[i * stride + lane], 4);
    }
  }
}

INLINE void transfer_dwords(const Targets *targets, uint32_t *rows, size_t stride, int count,
                            bool is_load) {
  if (count == 4)
    copy_dwords(targets, rows, stride, 4, is_load);
  else if (count == 1)
    copy_dwords(targets, rows, stride, 1, is_load);
  else
    copy_dwords(targets, rows, stride, count, is_load);
  FOR_ACTIVE_LANES(lane, targets->cut_short) {
    for (int i = 0; i < count; i++) {
      uint32_t *word = &rows[i * stride + lane];
      if (4 * i >= targets->bytes_left[lane])
        *word = is_load ? 0 : *word;
      else if (is_load)
        memcpy(word, targets->pointers[lane] + 4 * i, 4);
      else
        memcpy(targets->pointers[lane] + 4 * i, word, 4);
    }
  }
}

static void load_narrow(const MemoryInstruction *memory, const Targets *targets, uint32_t *row) {
  int shift = memory->result.shift;
  uint32_t field = low_bits(UINT32_MAX, memory->result.bits) << shift;
  uint32_t kept = memory->keeps_other_half ? ~field : 0;
  FOR_ACTIVE_LANES(lane, targets->lanes) {
    uint32_t value = 0;
    if (!(targets->cut_short >> lane & 1)) {
      const uint8_t *pointer = targets->pointers[lane];
      value = pointer[0] | (memory->bytes > 1 ? (uint32_t)pointer[1] << 8 : 0);
    }
    if (memory->sign_extend)
      value = (uint32_t)signed_bits(value, 8 * (int)memory->bytes);
    row[lane] = (row[lane] & kept) | (value << shift & field);
  }
}

static void store_narrow(const MemoryInstruction *memory, const Targets *targets,
                         const uint32_t *row) {
  FOR_ACTIVE_LANES(lane, targets->lanes & ~targets->cut_short) {
    uint32_t value = row[lane] >> memory->data[0].shift;
    targets->pointers[lane][0] = (uint8_t)value;
    if (memory->bytes > 1)
      targets->pointers[lane][1] = (uint8_t)(value >> 8);
  }
}

// Workgroups run on threads, so these are atomic on the host too.
#define DEFINE_UPDATE(name, Word)                                                                  \
  static uint64_t name(void *place, AtomicFunction *function, uint64_t data, uint64_t compare) {   \
    Word old = __atomic_load_n((Word *)place, __ATOMIC_RELAXED);                                   \
    while (!__atomic_compare_exchange_n((Word *)place, &old, (Word)function(old, data, compare),   \
                                        true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {               \
    }                                                                                              \
    return old;                                                                                    \
  }
DEFINE_UPDATE(update32, uint32_t)
DEFINE_UPDATE(update64, uint64_t)

static bool update(Wave *wave, const MemoryInstruction *memory, const Targets *targets) {
  bool is_wide = memory->bytes == 8;
  FOR_ACTIVE_LANES(lane, targets->lanes) {
    uint64_t old = 0;
    if (!(targets->cut_short >> lane & 1)) {
      if ((uintptr_t)targets->pointers[lane] % memory->bytes != 0)
        return fail(wave->error, "lane %d: an atomic's address must be a multiple of %u", (int)lane,
                    memory->bytes);
      old = (is_wide ? update64 : update32)(targets->pointers[lane], memory->atomic,
                                            lane_value(wave, &memory->data[0], lane),
                                            lane_value(wave, &memory->data[1], lane));
    }
    for (int i = 0; i < memory->result.registers; i++)
      vgpr(wave, memory->result.index + i)[lane] = (uint32_t)(old >> 32 * i);
  }
  return true;
}

bool access_transfer(Wave *wave, const MemoryInstruction *memory, int part,
                     const Targets *targets) {
  int dwords = (int)memory->bytes / 4;
  if (memory->kind == ACCESS_ATOMIC)
    return update(wave, memory, targets);
  if (memory->kind == ACCESS_LOAD) {
    uint32_t *rows = vgpr(wave, memory->result.index + part * dwords);
    if (dwords > 0)
      transfer_dwords(targets, rows, wave->lanes, dwords, true);
    else
      load_narrow(memory, targets, rows);
  } else {
    uint32_t *rows = vgpr(wave, memory->data[part].index);
    if (dwords > 0)
      transfer_dwords(targets, rows, wave->lanes, dwords, false);
    else
      store_narrow(memory, targets, rows);
  }
  return true;
}

// Until the operands are taken, `result` holds which part of a register the format means.
bool decode_data_format(const Decoder *decoder, const char *name, MemoryInstruction *memory) {
  enum { WHOLE, LOW, HIGH };
  static const struct {
    const char *names;
    uint32_t bytes;
    bool is_signed;
    int half;
  } formats[] = {
      {"dword b32", 4},
      {"dwordx2 b64", 8},
      {"dwordx3 b96", 12},
      {"dwordx4 b128", 16},
      {"dwordx8 b256", 32},
      {"dwordx16 b512", 64},
      {"ubyte byte u8 b8", 1},
      {"sbyte i8", 1, true},
      {"ushort short u16 b16", 2},
      {"sshort i16", 2, true},
      {"ubyte_d16 u8_d16 d16_u8", 1, false, LOW},
      {"sbyte_d16 i8_d16 d16_i8", 1, true, LOW},
      {"short_d16 u16_d16 d16_b16", 2, false, LOW},
      {"ubyte_d16_hi byte_d16_hi u8_d16_hi b8_d16_hi d16_hi_u8 d16_hi_b8", 1, false, HIGH},
      {"sbyte_d16_hi i8_d16_hi d16_hi_i8", 1, true, HIGH},
      {"short_d16_hi u16_d16_hi b16_d16_hi d16_hi_b16", 2, false, HIGH},
  };
  ObjectFeature ecc = decoder->kernel->object->sramecc;
  for (int i = 0; i < COUNT_OF(formats); i++) {
    if (!names_include(formats[i].names, name))
      continue;
    memory->bytes = formats[i].bytes;
    memory->sign_extend = formats[i].is_signed;
    memory->result.bits = formats[i].half == WHOLE ? 32 : 16;
    memory->result.shift = formats[i].half == HIGH ? 16 : 0;
    // With ECC on its registers, a chip writes whole ones.
    memory->keeps_other_half = ecc == FEATURE_UNSUPPORTED || ecc == FEATURE_OFF;
    return true;
  }
  return false;
}

void take_load_result(Decoder *decoder, MemoryInstruction *memory) {
  Operand result = take_term(decoder, TYPE_U32, (int)ceil_div(memory->bytes, 4) * memory->parts);
  if (result.kind != OPERAND_VECTOR) {
    refuse(decoder, "the emulator expects a vector register as its result");
    return;
  }
  Operand written = result;
  if (memory->result.bits == 16) {
    result.bits = 16;
    result.shift = memory->result.shift;
  }
  memory->result = result;
  memory->destination = destination_of(memory->keeps_other_half ? &result : &written);
}

Operand take_store_data(Decoder *decoder, const MemoryInstruction *memory, int copies) {
  Operand data = take_term(decoder, TYPE_U32, (int)ceil_div(memory->bytes, 4) * copies);
  if (data.kind != OPERAND_VECTOR)
    refuse(decoder, "the emulator expects a vector register as its data");
  if (memory->bytes < 4) {
    data.bits = 16;
    data.shift = memory->result.shift;
  }
  add_to_footprint(decoder, &data);
  return data;
}

void take_cache_modifiers(Decoder *decoder) {
  static const char *const names[] = {"glc", "slc", "dlc", "scc",  "sc0",
                                      "sc1", "nt",  "th",  "scope"};
  for (int i = 0; i < COUNT_OF(names); i++)
    take_modifier(decoder, names[i]);
}
