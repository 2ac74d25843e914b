// integers.h: the integer operations of a map, on bounded values of 1 to 64 bits.
#ifndef GABBRO_LIB_REFERENCE_INTEGERS_H
#define GABBRO_LIB_REFERENCE_INTEGERS_H

#include "lib/reference/node.h"

// A kernel has a number from `low` to `high`. The bits are read as signed, so a true i1 is -1.
typedef struct {
  int64_t value, low, high;
} IntegerValue;

// The same as numbers, before they wrap or once their bits are read as signed or as unsigned.
typedef struct {
  __int128 value, low, high;
} WideValue;

WideValue integer_widen(IntegerValue x, int bits, bool is_unsigned);
IntegerValue integer_wrap(WideValue x, int bits);

typedef struct IntegerOperation IntegerOperation;
const IntegerOperation *integer_operation_find(MlirOperation op); // NULL if it is not one.
IntegerValue integer_apply(const IntegerOperation *operation, int bits, IntegerValue x,
                           IntegerValue y);

ReferenceValue integer_to_real(WideValue x, GabbroType type);
IntegerValue integer_from_real(ReferenceValue x, int bits, bool is_unsigned);

// `x`, where a kernel may have `other` instead.
IntegerValue integer_or(IntegerValue x, IntegerValue other);

#endif
