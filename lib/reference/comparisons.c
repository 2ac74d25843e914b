#include "lib/reference/comparisons.h"

enum { LESS = 1, EQUAL = 2, GREATER = 4, ORDERED = 7, UNORDERED = 8, UNSIGNED = 16 };

// The relations for which each predicate holds, in arith's order.
static const int float_predicates[] = {0,
                                       EQUAL,
                                       GREATER,
                                       GREATER | EQUAL,
                                       LESS,
                                       LESS | EQUAL,
                                       LESS | GREATER,
                                       ORDERED,
                                       UNORDERED | EQUAL,
                                       UNORDERED | GREATER,
                                       UNORDERED | GREATER | EQUAL,
                                       UNORDERED | LESS,
                                       UNORDERED | LESS | EQUAL,
                                       UNORDERED | LESS | GREATER,
                                       UNORDERED,
                                       UNORDERED | ORDERED};
static const int integer_predicates[] = {EQUAL,
                                         LESS | GREATER,
                                         LESS,
                                         LESS | EQUAL,
                                         GREATER,
                                         GREATER | EQUAL,
                                         UNSIGNED | LESS,
                                         UNSIGNED | LESS | EQUAL,
                                         UNSIGNED | GREATER,
                                         UNSIGNED | GREATER | EQUAL};

static int relations(bool less, bool equal, bool greater) {
  int ordered = (less ? LESS : 0) | (equal ? EQUAL : 0) | (greater ? GREATER : 0);
  return ordered ? ordered : UNORDERED;
}

static IntegerValue verdict(int wanted, int actual, int possible) {
  return (IntegerValue){actual & wanted ? -1 : 0, possible & wanted ? -1 : 0,
                        possible & ~wanted ? 0 : -1};
}

IntegerValue compare_reals(int predicate, ReferenceValue x, ReferenceValue y, bool is_same) {
  int actual = relations((x.value < y.value), x.value == y.value, (x.value > y.value));
  int possible = relations(!is_same && x.low < y.high, x.low <= y.high && y.low <= x.high,
                           !is_same && x.high > y.low);
  if (value_is_unbounded(x) || value_is_unbounded(y))
    possible |= UNORDERED;
  return verdict(float_predicates[predicate], actual, possible);
}

IntegerValue compare_integers(int predicate, int bits, IntegerValue x, IntegerValue y) {
  int wanted = integer_predicates[predicate];
  WideValue a = integer_widen(x, bits, wanted & UNSIGNED),
            b = integer_widen(y, bits, wanted & UNSIGNED);
  return verdict(wanted, relations((a.value < b.value), a.value == b.value, (a.value > b.value)),
                 relations((a.low < b.high), a.low <= b.high && b.low <= a.high, (a.high > b.low)));
}
