// Scalar loads.
#include "base/util.h"
#include "runtime/emu/access.h"

static bool load_scalar(Wave *wave, const Instruction *instruction) {
  const MemoryInstruction *memory = &instruction->memory;
  uint64_t address = read_scalar(wave, &memory->base) + read_scalar(wave, &memory->scalar_offset) +
                     (uint64_t)(int64_t)memory->offsets[0];
  uint32_t unit = (uint32_t)min64(memory->bytes, 4);
  if (address % unit != 0)
    return fail(wave->error, "a scalar load's address must be a multiple of %u", unit);
  // LLVM widens a uniform load of one or two bytes to its dword, so the last dword may overhang.
  const uint8_t *pointer =
      access_global(wave, address, memory->bytes - (unit - 1), ACCESS_LOAD, -1);
  if (!pointer || !waits_claim(wave, QUEUE_SCALAR, instruction))
    return false;
  uint32_t *result = &wave->sgprs[memory->result.index];
  *result = 0;
  memcpy(result, pointer, memory->bytes);
  if (memory->sign_extend)
    *result = (uint32_t)signed_bits(*result, 8 * (int)memory->bytes);
  waits_push(wave, QUEUE_SCALAR, instruction, NULL);
  return true;
}

bool decode_scalar_load(Decoder *decoder) {
  const char *format = skip_prefix(decoder->statement.mnemonic, "s_load_");
  MemoryInstruction *memory = &decoder->instruction->memory;
  if (!format || !decode_data_format(decoder, format, memory))
    return false;
  decoder->instruction->execute = load_scalar;
  memory->result = take_scalar_result(decoder, (int)ceil_div(memory->bytes, 4));
  memory->destination = destination_of(&memory->result);
  if (memory->result.index >= SGPR_M0)
    refuse(decoder, "the emulator does not load this register");
  memory->base = take_scalar(decoder, TYPE_U64, 2);
  Operand offset = take_scalar(decoder, TYPE_U32, 1);
  if (offset.kind == OPERAND_SCALAR)
    memory->scalar_offset = offset;
  memory->offsets[0] = (int32_t)(offset.constant + (uint64_t)take_number(decoder, "offset", 0));
  take_cache_modifiers(decoder);
  return true;
}
