// encodings.h: the invalid encodings that crash LLVM 22's disassembler instead of being refused.
#ifndef GABBRO_RUNTIME_OBJECT_ENCODINGS_H
#define GABBRO_RUNTIME_OBJECT_ENCODINGS_H

#include <stdbool.h>
#include <stdint.h>

// The disassembler also crashes if a literal is cut off, so it is always given this many words.
enum { ENCODING_MAX_WORDS = 8 };

bool encoding_crashes_llvm(const char *chip, const uint32_t words[ENCODING_MAX_WORDS]);

#endif
