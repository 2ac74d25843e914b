// A condition is reduced to one comparison of two operands, each a constant, an iota or an argument
// under some views. Constants are then compared with the causal mask element by element.
#include "passes/import/masks.h"

#include "base/numbers.h"
#include "base/util.h"
#include "passes/import/digits.h"
#include "passes/import/terms.h"

#include <string.h>

enum { MAX_STEPS = 256, MAX_COMPARED = 1 << 24 };
enum { LESS = 1, EQUAL = 2, GREATER = 4, ANY = 7 };

// A value, and where a score finds its element of it.
typedef struct {
  MlirValue value;
  Digits digits;
} Operand;

// Goes back through maps and views, to an operation of a map or a tensor that has no source.
static bool follow(Operand *operand) {
  for (;;) {
    MlirOperation op = ir_definition(operand->value);
    bool moves = ir_is(op, "graph.repeat") || ir_is(op, "graph.transpose");
    if (mlirOperationIsNull(op))
      operand->value = term_tensor(operand->value);
    else if (ir_is(op, "graph.map"))
      operand->value = ir_operand(mlirBlockGetTerminator(ir_body(op)), 0);
    else if (moves && !digits_pass_through(&operand->digits, op))
      return false;
    else if (moves || ir_is(op, "graph.reshape"))
      operand->value = ir_operand(op, 0);
    else
      return true;
  }
}

// The relations for which a comparison of signed integers holds; 0 for any other operation.
static int relations_of(MlirOperation op) {
  static const int relations[] = {EQUAL,        LESS | GREATER, LESS,
                                  LESS | EQUAL, GREATER,        GREATER | EQUAL};
  int64_t predicate = ir_as_int(ir_attr(op, "predicate"), 0);
  if (!ir_is(op, "arith.cmpi") || predicate >= COUNT_OF(relations))
    return 0;
  return relations[predicate];
}

static int relation(int64_t x, int64_t y) { return x < y ? LESS : x == y ? EQUAL : GREATER; }

typedef struct {
  Operand operands[2];
  int relations; // For which it holds.
} Test;

// A value that is 0 or 1, by whether a test fails or holds.
typedef struct {
  Test test;
  bool outcomes[2];
} Truth;

static bool is_flag(Operand operand, bool *out_flag) {
  int64_t number;
  if (!follow(&operand) || !ir_is_constant(operand.value, &number))
    return false;
  *out_flag = number != 0;
  return number == 0 || number == 1 ||
         mlirIntegerTypeGetWidth(mlirValueGetType(operand.value)) == 1;
}

static bool find_truth(Operand operand, int *steps, Truth *out_truth) {
  if ((*steps)++ > MAX_STEPS || !follow(&operand))
    return false;
  MlirOperation op = ir_definition(operand.value);
  Operand inputs[3] = {operand, operand, operand};
  for (int i = 0; i < min_int(ir_operand_count(op), 3); i++)
    inputs[i].value = ir_operand(op, i);
  bool *outcomes = out_truth->outcomes, flags[2];
  if (ir_is(op, "arith.extui") || ir_is(op, "arith.trunci"))
    return find_truth(inputs[0], steps, out_truth);
  if (ir_is(op, "arith.select") && is_flag(inputs[2], &flags[0]) && is_flag(inputs[1], &flags[1])) {
    if (!find_truth(inputs[0], steps, out_truth))
      return false;
    for (int i = 0; i < 2; i++)
      outcomes[i] = flags[outcomes[i]];
    return true;
  }
  int relations = ir_is(op, "arith.xori") ? LESS | GREATER : relations_of(op);
  if (relations == 0)
    return false;
  bool is_equality = relations == EQUAL || relations == (LESS | GREATER);
  if (is_equality && is_flag(inputs[1], &flags[0]) && find_truth(inputs[0], steps, out_truth)) {
    for (int i = 0; i < 2; i++)
      outcomes[i] = (relation(outcomes[i], flags[0]) & relations) != 0;
    return true;
  }
  *out_truth = (Truth){{{inputs[0], inputs[1]}, relations}, {false, true}};
  return ir_is(op, "arith.cmpi");
}

// An operand that is known when compiling.
typedef struct {
  Digits digits;
  GabbroType type;
  const void *data; // NULL: the element is its offset, plus
  int64_t number;   // this.
} Table;

static bool open_table(Operand operand, Table *out_table) {
  *out_table = (Table){0};
  if (ir_is_constant(operand.value, &out_table->number))
    return true;
  MlirOperation op = ir_definition(operand.value);
  out_table->digits = operand.digits;
  if (ir_is(op, "graph.iota"))
    return digits_pass_through(&out_table->digits, op);
  if (!ir_is(op, "graph.constant"))
    return false;
  out_table->type = ir_element(operand.value);
  out_table->data = mlirDenseElementsAttrGetRawData(ir_attr(op, "value"));
  if (mlirDenseElementsAttrIsSplat(ir_attr(op, "value")))
    out_table->digits.count = 0;
  return true;
}

static int64_t table_at(const Table *table, int64_t offset) {
  return table->data ? number_load_integer(table->type, table->data, offset)
                     : offset + table->number;
}

// Whether each element is the score's coordinate along `axis`.
static bool counts_along(const Table *table, Dims scores, ScoreAxis axis) {
  for (int other = 0; other < SCORE_RANK; other++)
    if (other != (int)axis && digits_depend_on(&table->digits, (ScoreAxis)other))
      return false;
  bool counts = scores.extents[axis] <= MAX_COMPARED;
  for (int64_t i = 0; counts && i < scores.extents[axis]; i++)
    counts = table_at(table, digits_offset(&table->digits, axis, i)) == i;
  return counts;
}

// Whether the tables have one of these relations exactly where key > query + shift.
static bool is_triangle(Arena *arena, const Table tables[2], int relations, Dims scores,
                        int64_t shift) {
  if (!digits_depend_on(&tables[0].digits, SCORE_BATCH) &&
      !digits_depend_on(&tables[1].digits, SCORE_BATCH))
    scores.extents[SCORE_BATCH] = 1;
  if (dims_count(scores) > MAX_COMPARED)
    return false;
  int64_t queries = scores.extents[SCORE_QUERY], keys = scores.extents[SCORE_KEY];
  int64_t *columns = ARENA_NEW(arena, int64_t, 2 * keys);
  for (int64_t i = 0; i < 2 * keys; i++)
    columns[i] = digits_offset(&tables[i % 2].digits, SCORE_KEY, i / 2);
  for (int64_t row = 0; row < scores.extents[SCORE_BATCH] * queries; row++) {
    int64_t starts[2];
    for (int i = 0; i < 2; i++)
      starts[i] = digits_offset(&tables[i].digits, SCORE_BATCH, row / queries) +
                  digits_offset(&tables[i].digits, SCORE_QUERY, row % queries);
    for (int64_t key = 0; key < keys; key++) {
      int found = relation(table_at(&tables[0], starts[0] + columns[2 * key]),
                           table_at(&tables[1], starts[1] + columns[2 * key + 1]));
      if (((found & relations) != 0) != (key > row % queries + shift))
        return false;
    }
  }
  return true;
}

// Whether the operand is an i32 argument, of which batch b takes entry b / (B / its length).
static bool is_per_batch(Operand operand, Dims scores) {
  MlirOperation read = ir_definition(operand.value);
  if (!ir_is(read, "graph.read") || ir_element(operand.value) != GABBRO_TYPE_I32 ||
      !digits_pass_through(&operand.digits, read) ||
      digits_depend_on(&operand.digits, SCORE_QUERY) ||
      digits_depend_on(&operand.digits, SCORE_KEY))
    return false;
  int64_t batches = scores.extents[SCORE_BATCH], length = dims_count(dims_of(ir_operand(read, 0)));
  bool fits = batches % length == 0 && batches <= MAX_COMPARED;
  for (int64_t i = 0; fits && i < batches; i++)
    fits = digits_offset(&operand.digits, SCORE_BATCH, i) == i / (batches / length);
  return fits;
}

static bool is_bottom_right(const Masks *masks) {
  return masks->causal && strcmp(masks->causal, "bottom_right") == 0;
}

// `test` holds where a score is hidden. The bottom right corner moves with `last`, so the two
// exclude each other.
static bool absorb(Masks *masks, Arena *arena, Dims scores, const Test *test) {
  Table tables[2];
  bool is_known[] = {open_table(test->operands[0], &tables[0]),
                     open_table(test->operands[1], &tables[1])};
  int key = test->relations == LESS, other = !key;
  bool hides_later_keys = test->relations == (key ? LESS : GREATER) && is_known[key] &&
                          counts_along(&tables[key], scores, SCORE_KEY);
  if (hides_later_keys && !masks->last.ptr && !is_bottom_right(masks) &&
      is_per_batch(test->operands[other], scores)) {
    masks->last = ir_operand(ir_definition(test->operands[other].value), 0);
    return true;
  }
  if (masks->causal || !is_known[0] || !is_known[1])
    return false;
  int64_t shift = scores.extents[SCORE_KEY] - scores.extents[SCORE_QUERY];
  if ((hides_later_keys && counts_along(&tables[other], scores, SCORE_QUERY)) ||
      is_triangle(arena, tables, test->relations, scores, 0))
    masks->causal = "top_left";
  else if (!masks->last.ptr && is_triangle(arena, tables, test->relations, scores, shift))
    masks->causal = "bottom_right";
  return masks->causal != NULL;
}

bool masks_absorb(Masks *masks, Arena *arena, Dims scores, MlirValue condition, bool hides) {
  Truth truth;
  if (!find_truth((Operand){condition, digits_of_scores(scores)}, &(int){0}, &truth) ||
      truth.outcomes[0] == truth.outcomes[1] || !follow(&truth.test.operands[0]) ||
      !follow(&truth.test.operands[1]))
    return false;
  if (truth.outcomes[1] != hides)
    truth.test.relations ^= ANY;
  return absorb(masks, arena, scores, &truth.test);
}
