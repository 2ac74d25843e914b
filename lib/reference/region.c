#include "lib/reference/region.h"

#include "base/error.h"
#include "base/util.h"

#include <math.h>
#include <mlir-c/BuiltinAttributes.h>
#include <stdlib.h>

enum { MAX_STEPS = 1024 };

// Each operation is one of three kinds: it has `real` or `integer`, or else it converts its
// operand. A function of one operand receives it twice.
typedef struct {
  const char *name;
  double (*real)(double x, double y); // Monotonic in each operand while the other is held.
  int64_t (*integer)(int64_t x, int64_t y);
} Operation;

static double add_real(double x, double y) { return x + y; }
static double subtract_real(double x, double y) { return x - y; }
static double multiply_real(double x, double y) { return x * y; }
static double negate_real(double x, double y) { return (void)y, -x; }
static double maximum_real(double x, double y) {
  return isnan(x) || x > y || (x == y && signbit(y)) ? x : y;
}
static double minimum_real(double x, double y) { return -maximum_real(-x, -y); }
// No operand is wider than 32 bits, so these do not overflow.
static int64_t add_integer(int64_t x, int64_t y) { return x + y; }
static int64_t subtract_integer(int64_t x, int64_t y) { return x - y; }
static int64_t multiply_integer(int64_t x, int64_t y) { return x * y; }

static const Operation operations[] = {
    {"arith.extf"},
    {"arith.truncf"},
    {"arith.extsi"},
    {"arith.trunci"},
    {"arith.sitofp"},
    {"arith.addf", .real = add_real},
    {"arith.subf", .real = subtract_real},
    {"arith.mulf", .real = multiply_real},
    {"arith.negf", .real = negate_real},
    {"arith.maximumf", .real = maximum_real},
    {"arith.minimumf", .real = minimum_real},
    {"arith.addi", .integer = add_integer},
    {"arith.subi", .integer = subtract_integer},
    {"arith.muli", .integer = multiply_integer},
};

// Step i computes value i. The region's arguments come first.
typedef struct {
  const Operation *operation; // NULL for an argument or a constant.
  GabbroType type;
  int x, y;
  double constant;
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
  if (!import_element_type(mlirValueGetType(value), &step.type, error))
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

static double constant_value(MlirOperation op) {
  MlirAttribute number = ir_attr(op, "value");
  return mlirAttributeIsAFloat(number) ? mlirFloatAttrGetValueDouble(number)
                                       : (double)ir_as_int(number, 0);
}

static bool import_operation(Importer *importer, MlirOperation op, GabbroError *error) {
  if (ir_is(op, "arith.constant"))
    return add_step(importer, ir_result(op, 0), (Step){.constant = constant_value(op)}, error);
  if (ir_is(op, "graph.yield")) {
    importer->region->result = find_step(importer, ir_operand(op, 0));
    return true;
  }
  Step step = {0};
  for (int i = 0; i < COUNT_OF(operations); i++)
    if (ir_is(op, operations[i].name))
      step.operation = &operations[i];
  if (!step.operation)
    return import_refuse(op, error);
  if (ir_as_int(ir_attr(op, "roundingmode"), 0) != 0)
    return fail(error, "the CPU reference rounds only to nearest even");
  step.x = find_step(importer, ir_operand(op, 0));
  step.y = find_step(importer, ir_operand(op, ir_operand_count(op) - 1));
  return add_step(importer, ir_result(op, 0), step, error);
}

bool region_import(MlirBlock block, Region **out_region, GabbroError *error) {
  Importer importer = {calloc(1, sizeof(Region))};
  if (!importer.region)
    return fail(error, "out of memory");
  importer.region->argument_count = (int)mlirBlockGetNumArguments(block);
  bool ok = true;
  for (int i = 0; ok && i < importer.region->argument_count; i++)
    ok = add_step(&importer, mlirBlockGetArgument(block, i), (Step){0}, error);
  FOR_EACH_OP(op, block)
  ok = ok && import_operation(&importer, op, error);
  if (ok)
    *out_region = importer.region;
  else
    free(importer.region);
  return ok;
}

// The extremes lie at the corners. A kernel may round the result or, as a fused multiply-add does,
// hand it on unrounded, so the bounds cover both.
static ReferenceValue apply_real(const Step *step, ReferenceValue x, ReferenceValue y) {
  double (*real)(double, double) = step->operation->real;
  ReferenceValue result = value_exact(real(x.value, y.value));
  double corners[] = {real(x.low, y.low), real(x.low, y.high), real(x.high, y.low),
                      real(x.high, y.high)};
  for (int i = 0; i < COUNT_OF(corners); i++) {
    result.low = fmin(result.low, corners[i]);
    result.high = fmax(result.high, corners[i]);
  }
  ReferenceValue rounded = value_round(step->type, result);
  return (ReferenceValue){rounded.value, fmin(result.low, rounded.low),
                          fmax(result.high, rounded.high)};
}

static ReferenceValue apply_step(const Step *step, const ReferenceValue *values) {
  if (!step->operation)
    return value_exact(step->constant);
  ReferenceValue x = values[step->x], y = values[step->y];
  if (step->operation->real)
    return apply_real(step, x, y);
  if (!step->operation->integer)
    return value_round(step->type, x);
  int64_t wide = step->operation->integer((int64_t)x.value, (int64_t)y.value);
  return value_exact((double)number_wrap(step->type, wide));
}

void region_apply(const Region *region, const ReferenceValue *inputs, size_t count,
                  ReferenceValue *out_elements) {
  ReferenceValue values[MAX_STEPS];
  for (size_t i = 0; i < count; i++) {
    for (int step = 0; step < region->argument_count; step++)
      values[step] = inputs[step * count + i];
    for (int step = region->argument_count; step < region->step_count; step++)
      values[step] = apply_step(&region->steps[step], values);
    out_elements[i] = values[region->result];
  }
}

static int unconverted(const Region *region, int step) {
  const Operation *operation = region->steps[step].operation;
  bool converts = operation && !operation->real && !operation->integer;
  return converts ? unconverted(region, region->steps[step].x) : step;
}

bool region_multiplies_by(const Region *region, int argument) {
  for (const Step *step = region->steps; step < region->steps + region->step_count; step++)
    if (step->operation && step->operation->real == multiply_real &&
        (unconverted(region, step->x) == argument || unconverted(region, step->y) == argument))
      return true;
  return false;
}
