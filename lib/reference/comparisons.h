// comparisons.h: cmpf and cmpi on bounded values, which go either way where the bounds overlap.
#ifndef GABBRO_LIB_REFERENCE_COMPARISONS_H
#define GABBRO_LIB_REFERENCE_COMPARISONS_H

#include "lib/reference/integers.h"

// `predicate` is the operation's attribute. `is_same` says that the operands are one value.
IntegerValue compare_reals(int predicate, ReferenceValue x, ReferenceValue y, bool is_same);
IntegerValue compare_integers(int predicate, int bits, IntegerValue x, IntegerValue y);

#endif
