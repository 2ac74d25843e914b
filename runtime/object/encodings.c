#include "runtime/object/encodings.h"

#include <string.h>

enum { SOURCE_SDWA = 0xf9, SOURCE_LITERAL = 0xff, RESERVED_SELECTOR = 7 };
enum { PREFIX_VOPC = 0x3e, PREFIX_VOP3 = 0x34, PREFIX_MUBUF = 0x38, PREFIX_MTBUF = 0x3a };

static bool has_reserved_sdwa_selector(const uint32_t words[2]) {
  if (words[0] >> 31 || (words[0] & 0x1ff) != SOURCE_SDWA)
    return false;
  // A comparison has its destination where the others have dst_sel.
  for (int shift = words[0] >> 25 == PREFIX_VOPC ? 16 : 8; shift < 32; shift += 8)
    if ((words[1] >> shift & 7) == RESERVED_SELECTOR)
      return true;
  return false;
}

// Before gfx10, an instruction of two words cannot take a literal.
static bool has_third_word(const uint32_t words[2]) {
  uint32_t prefix = words[0] >> 26;
  for (int shift = 0; prefix == PREFIX_VOP3 && shift < 27; shift += 9)
    if ((words[1] >> shift & 0x1ff) == SOURCE_LITERAL)
      return true;
  return (prefix == PREFIX_MUBUF || prefix == PREFIX_MTBUF) && words[1] >> 24 == SOURCE_LITERAL;
}

// The f8f6f4 instructions size A and B by their formats, so both must be registers and the formats
// must exist. A scaled one has two words of prefix.
static bool has_bad_matrix_input(const char *chip, const uint32_t words[4]) {
  enum {
    MFMA_SCALE = 0xd3ac,
    MFMA_16 = 0xd3ad,
    MFMA_32 = 0xd3ae,
    WMMA_SCALE = 0xcc35,
    WMMA_SCALE16 = 0xcc3a,
    WMMA = 0xcc33
  };
  enum { LAST_FORMAT = 4, BOTH_REGISTERS = 0x100 << 9 | 0x100 };
  uint32_t opcode = words[0] >> 16;
  if (opcode == MFMA_SCALE || opcode == WMMA_SCALE || opcode == WMMA_SCALE16)
    words += 2;
  opcode = words[0] >> 16;
  bool is_mfma = (opcode == MFMA_16 || opcode == MFMA_32) && strcmp(chip, "gfx950") == 0;
  if (!is_mfma && !(opcode == WMMA && strncmp(chip, "gfx125", strlen("gfx125")) == 0))
    return false;
  uint32_t a_format = words[0] >> (is_mfma ? 8 : 11) & 7;
  uint32_t b_format = is_mfma ? words[1] >> 29 : (words[0] >> 12 & 4) | (words[1] >> 27 & 3);
  return a_format > LAST_FORMAT || b_format > LAST_FORMAT ||
         (words[1] & BOTH_REGISTERS) != BOTH_REGISTERS;
}

bool encoding_crashes_llvm(const char *chip, const uint32_t words[ENCODING_MAX_WORDS]) {
  bool is_before_gfx10 = strncmp(chip, "gfx1", strlen("gfx1")) != 0;
  return has_reserved_sdwa_selector(words) || has_bad_matrix_input(chip, words) ||
         (is_before_gfx10 && has_third_word(words));
}
