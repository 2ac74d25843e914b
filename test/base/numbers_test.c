#include "base/numbers.h"
#include "test/unit.h"

#include <math.h>

typedef struct {
  double (*widen)(uint16_t bits);
  uint16_t (*narrow)(double x);
  uint16_t infinity;
  double beyond_largest; // The next value up, if the exponent were unlimited.
} Format;

static const Format formats[] = {{f16_to_double, f16_from_double, 0x7C00, 0x1p16},
                                 {bf16_to_double, bf16_from_double, 0x7F80, 0x1p128}};

static void known_encodings_decode(void **state) {
  (void)state;
  assert_true(f16_to_double(0x0001) == 0x1p-24 && f16_to_double(0x03FF) == 0x3FFp-24);
  assert_true(f16_to_double(0xC100) == -2.5 && f16_to_double(0x7BFF) == 65504);
  assert_true(bf16_to_double(0x0001) == 0x1p-133 && bf16_to_double(0xC020) == -2.5);
  assert_true(f16_to_double(0xFC00) == -INFINITY && isnan(f16_to_double(0xFFFF)));
  assert_true(signbit(f16_to_double(0x8000)));
}

// One step of a double off a tie decides it, which rounding through f32 would get wrong.
static void every_value_and_tie_rounds_to_nearest_even(void **state) {
  (void)state;
  for (const Format *format = formats; format < formats + 2; format++) {
    for (uint16_t bits = 0; bits < format->infinity; bits++) {
      double low = format->widen(bits);
      double high = bits + 1 < format->infinity ? format->widen(bits + 1) : format->beyond_largest;
      double tie = (low + high) / 2;
      assert_int_equal(format->narrow(low), bits);
      assert_int_equal(format->narrow(-low), bits | 0x8000);
      assert_int_equal(format->narrow(nextafter(tie, 0)), bits);
      assert_int_equal(format->narrow(tie), bits + bits % 2);
      assert_int_equal(format->narrow(nextafter(tie, INFINITY)), bits + 1);
    }
    assert_int_equal(format->narrow(1e300), format->infinity);
    assert_int_equal(format->narrow(INFINITY), format->infinity);
    assert_int_equal(format->narrow(5e-324), 0);
    assert_true(isnan(format->widen(format->narrow(NAN))));
  }
}

static void integers_wrap(void **state) {
  (void)state;
  assert_int_equal(number_wrap(GABBRO_TYPE_I8, 128), -128);
  assert_int_equal(number_wrap(GABBRO_TYPE_I32, (1LL << 32) - 5), -5);
  assert_true(number_round(GABBRO_TYPE_I8, -129.75) == 127);
  assert_true(number_round(GABBRO_TYPE_I32, NAN) == 0);
}

static void a_store_touches_one_element(void **state) {
  (void)state;
  for (GabbroType type = GABBRO_TYPE_F32; gabbro_type_name(type); type++) {
    char bytes[1 + 3 * 4] = {0};
    number_store(type, bytes + 1, 1, -3);
    for (int i = 0; i < 3; i++)
      assert_true(number_load(type, bytes + 1, i) == (i == 1 ? -3 : 0));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(known_encodings_decode),
      cmocka_unit_test(every_value_and_tie_rounds_to_nearest_even),
      cmocka_unit_test(integers_wrap),
      cmocka_unit_test(a_store_touches_one_element),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
