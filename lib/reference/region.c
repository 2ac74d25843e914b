#include "lib/reference/region.h"

#include "base/error.h"
#include "base/util.h"
#include "lib/reference/comparisons.h"
#include "lib/reference/reals.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS = 1024 };

typedef union {
  ReferenceValue real;
  IntegerValue integer;
} Scalar;

typedef enum { ARGUMENT, CONSTANT, REAL, INTEGER, CONVERSION, COMPARISON, SELECTION } Kind;

// Step i computes value i. The region's arguments come first.
typedef struct {
  Kind kind;
  GabbroType real_type; // GABBRO_TYPE_NONE for an integer,
  int bits;             // which has these.
  int x, y;             // The last two operands, or the only one twice.
  union {
    Scalar constant;
    const RealOperation *real;
    const IntegerOperation *integer;
    bool is_unsigned; // The integer that a conversion takes or gives.
    int predicate;
    int condition;
  };
} Step;

struct Region {
  int argument_count, step_count, result;
  Step steps[MAX_STEPS];
};

typedef struct {
  Region *region;
  MlirValue values[MAX_STEPS];
} Importer;

static bool add_step(Importer *importer, MlirValue value, Step step, GabbroError *error) {
  Region *region = importer->region;
  if (region->step_count == MAX_STEPS)
    return fail(error, "the CPU reference takes maps of at most %d values", MAX_STEPS);
  MlirType type = mlirValueGetType(value);
  if (mlirTypeIsAInteger(type))
    step.bits = (int)mlirIntegerTypeGetWidth(type);
  else if (!import_element_type(type, &step.real_type, error))
    return false;
  importer->values[region->step_count] = value;
  region->steps[region->step_count++] = step;
  return true;
}

// The region is isolated and has been verified, so the value has a step.
static int find_step(const Importer *importer, MlirValue value) {
  int step = 0;
  while (!mlirValueEqual(importer->values[step], value))
    step++;
  return step;
}

static Scalar constant_value(MlirOperation op) {
  MlirAttribute number = ir_attr(op, "value");
  if (mlirAttributeIsAFloat(number))
    return (Scalar){.real = value_exact(mlirFloatAttrGetValueDouble(number))};
  int64_t value = ir_as_int(number, 0);
  return (Scalar){.integer = {value, value, value}};
}

static bool is_conversion(MlirOperation op) {
  static const char *const names[] = {"arith.extf",   "arith.truncf", "arith.extsi",
                                      "arith.extui",  "arith.trunci", "arith.sitofp",
                                      "arith.uitofp", "arith.fptosi", "arith.fptoui"};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (ir_is(op, names[i]))
      return true;
  return false;
}

static bool import_operation(Importer *importer, MlirOperation op, GabbroError *error) {
  if (ir_is(op, "graph.yield")) {
    importer->region->result = find_step(importer, ir_operand(op, 0));
    return true;
  }
  Step step;
  if (ir_is(op, "arith.constant"))
    step = (Step){CONSTANT, .constant = constant_value(op)};
  else if (real_operation_find(op))
    step = (Step){REAL, .real = real_operation_find(op)};
  else if (integer_operation_find(op))
    step = (Step){INTEGER, .integer = integer_operation_find(op)};
  else if (is_conversion(op))
    step = (Step){CONVERSION, .is_unsigned = strstr(ir_name(op), "ui") != NULL};
  else if (ir_is(op, "arith.cmpf") || ir_is(op, "arith.cmpi"))
    step = (Step){COMPARISON, .predicate = (int)ir_as_int(ir_attr(op, "predicate"), 0)};
  else if (ir_is(op, "arith.select"))
    step = (Step){SELECTION, .condition = find_step(importer, ir_operand(op, 0))};
  else
    return import_refuse(op, error);
  int count = ir_operand_count(op);
  if (count > 0) {
    step.x = find_step(importer, ir_operand(op, max_int(count - 2, 0)));
    step.y = find_step(importer, ir_operand(op, count - 1));
  }
  return add_step(importer, ir_result(op, 0), step, error);
}

bool region_import(MlirBlock block, Region **out_region, GabbroError *error) {
  Importer importer = {calloc(1, sizeof(Region))};
  if (!importer.region)
    return fail(error, "out of memory");
  importer.region->argument_count = (int)mlirBlockGetNumArguments(block);
  bool ok = true;
  for (int i = 0; ok && i < importer.region->argument_count; i++)
    ok = add_step(&importer, mlirBlockGetArgument(block, i), (Step){ARGUMENT}, error);
  FOR_EACH_OP(op, block)
  ok = ok && import_operation(&importer, op, error);
  if (ok)
    *out_region = importer.region;
  else
    free(importer.region);
  return ok;
}

static Scalar convert(const Step *step, const Step *source, Scalar x) {
  if (source->real_type && step->real_type)
    return (Scalar){.real = value_round(step->real_type, x.real)};
  if (source->real_type)
    return (Scalar){.integer = integer_from_real(x.real, step->bits, step->is_unsigned)};
  WideValue wide = integer_widen(x.integer, source->bits, step->is_unsigned);
  if (step->real_type)
    return (Scalar){.real = integer_to_real(wide, step->real_type)};
  return (Scalar){.integer = integer_wrap(wide, step->bits)};
}

static Scalar choose(const Step *step, IntegerValue condition, Scalar x, Scalar y) {
  Scalar chosen = condition.value ? x : y, other = condition.value ? y : x;
  if (condition.low == condition.high)
    return chosen;
  if (step->real_type)
    return (Scalar){.real = real_or(chosen.real, other.real)};
  return (Scalar){.integer = integer_or(chosen.integer, other.integer)};
}

static Scalar apply_step(const Region *region, const Step *step, const Scalar *values) {
  const Step *source = &region->steps[step->x];
  Scalar x = values[step->x], y = values[step->y];
  switch (step->kind) {
  case REAL:
    return (Scalar){.real = real_apply(step->real, step->real_type, x.real, y.real)};
  case INTEGER:
    return (Scalar){.integer = integer_apply(step->integer, step->bits, x.integer, y.integer)};
  case CONVERSION:
    return convert(step, source, x);
  case COMPARISON:
    return (Scalar){
        .integer = source->real_type
                       ? compare_reals(step->predicate, x.real, y.real, step->x == step->y)
                       : compare_integers(step->predicate, source->bits, x.integer, y.integer)};
  case SELECTION:
    return choose(step, values[step->condition].integer, x, y);
  default:
    return step->constant;
  }
}

static Scalar from_element(const Step *step, ReferenceValue x) {
  if (step->real_type)
    return (Scalar){.real = x};
  return (Scalar){.integer = {(int64_t)x.value, (int64_t)x.low, (int64_t)x.high}};
}

static ReferenceValue to_element(const Step *step, Scalar x) {
  if (step->real_type)
    return x.real;
  return (ReferenceValue){(double)x.integer.value, (double)x.integer.low, (double)x.integer.high};
}

void region_apply(const Region *region, const ReferenceValue *inputs, size_t count,
                  ReferenceValue *out_elements) {
  Scalar values[MAX_STEPS];
  memset(values, 0, region->step_count * sizeof *values);
  for (size_t i = 0; i < count; i++) {
    for (int step = 0; step < region->argument_count; step++)
      values[step] = from_element(&region->steps[step], inputs[step * count + i]);
    for (int step = region->argument_count; step < region->step_count; step++)
      values[step] = apply_step(region, &region->steps[step], values);
    out_elements[i] = to_element(&region->steps[region->result], values[region->result]);
  }
}

static int unconverted(const Region *region, int step) {
  return region->steps[step].kind == CONVERSION ? unconverted(region, region->steps[step].x) : step;
}

static bool takes(const Region *region, const Step *step, int argument) {
  return unconverted(region, step->x) == argument || unconverted(region, step->y) == argument;
}

bool region_multiplies_by(const Region *region, int argument) {
  for (const Step *step = region->steps; step < region->steps + region->step_count; step++)
    if (step->kind == REAL && strcmp(step->real->name, "arith.mulf") == 0 &&
        takes(region, step, argument))
      return true;
  return false;
}

bool region_compares(const Region *region, int argument) {
  for (const Step *step = region->steps; step < region->steps + region->step_count; step++)
    if ((step->kind == COMPARISON && takes(region, step, argument)) ||
        (step->kind == SELECTION && unconverted(region, step->condition) == argument))
      return true;
  return false;
}

bool region_has_function(const Region *region) {
  for (const Step *step = region->steps; step < region->steps + region->step_count; step++)
    if (step->kind == REAL && step->real->ulps > 0)
      return true;
  return false;
}

bool region_has_infinity(const Region *region) {
  for (const Step *step = region->steps; step < region->steps + region->step_count; step++)
    if (step->kind == CONSTANT && step->real_type && !isfinite(step->constant.real.value))
      return true;
  return false;
}
