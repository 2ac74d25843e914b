#include "lib/frontend/product_types.h"

#include "base/error.h"

bool product_types_complete(const char *noun, GabbroType first, GabbroType second,
                            GabbroType *result, GabbroError *error) {
  const char *a = gabbro_type_name(first), *b = gabbro_type_name(second);
  if (!a || !b || (*result && !gabbro_type_name(*result)))
    return fail(error, "a type of the %s is not a GabbroType", noun);
  if (first == GABBRO_TYPE_I32 || second == GABBRO_TYPE_I32)
    return fail(error, "a %s multiplies f32, f16, bf16 or i8, not i32", noun);
  bool floats = gabbro_type_is_float(first);
  if (floats != gabbro_type_is_float(second))
    return fail(error, "a %s cannot multiply %s by %s: both must be floats, or both i8", noun, a,
                b);
  if (!*result && first != second)
    return fail(error, "a %s of %s by %s needs an output type", noun, a, b);
  if (!*result)
    *result = floats ? first : GABBRO_TYPE_I32;
  return !floats || gabbro_type_is_float(*result) ||
         fail(error, "a %s of %s cannot have the output type %s", noun, a,
              gabbro_type_name(*result));
}
