#include "passes/serial/scopes.h"

#include "lib/ir/query.h"

#include <string.h>

typedef struct Constant {
  int64_t n;
  MlirValue value;
  struct Constant *next;
} Constant;

typedef struct Known {
  const void *name;
  Values values;
  MlirValue result;
  const struct Known *next;
} Known;

Scopes scopes_begin(Arena *arena, Builder b, MlirType index) {
  Scopes s = {arena, ARENA_NEW(arena, Scope, 1), {arena}, {arena}, index};
  *s.outermost = (Scope){b, .trips = 1};
  return s;
}

Scope *scope_of(const Scopes *s, Values values) {
  Scope *innermost = s->outermost;
  for (int i = 0; i < values.count; i++) {
    MlirOperation op = ir_definition(values.items[i]);
    MlirBlock block =
        op.ptr ? mlirOperationGetBlock(op) : mlirBlockArgumentGetOwner(values.items[i]);
    Scope *scope = (Scope *)value_map_get(&s->by_counter, mlirBlockGetArgument(block, 0));
    innermost = scope && scope->depth > innermost->depth ? scope : innermost;
  }
  return innermost;
}

Scope *scope_open(Scopes *s, Values uses, int64_t trips, Values initial) {
  MlirValue first = scopes_constant(s, 0), limit = scopes_constant(s, trips),
            step = scopes_constant(s, 1);
  Scope *parent = scope_of(s, uses), *scope = ARENA_NEW(s->arena, Scope, 1);
  Loop loop = ir_for(&parent->b, first, limit, step, initial);
  *scope = (Scope){loop.body, parent->depth + 1, parent->trips * (double)trips,
                   parent,    parent->b.before,  loop};
  parent->b.before = loop.op;
  value_map_put(&s->by_counter, loop.counter, scope);
  return scope;
}

MlirValue scope_close(Scope *scope, Values next) {
  ir_yield(&scope->b, next);
  scope->parent->b.before = scope->parents_next;
  return ir_result(scope->loop.op, 0);
}

MlirValue scopes_recall(const Scopes *s, const void *name, Values values) {
  for (const Known *known = value_map_get(&s->known, values.items[0]); known; known = known->next)
    if (known->name == name && known->values.count == values.count &&
        memcmp(known->values.items, values.items, values.count * sizeof(MlirValue)) == 0)
      return known->result;
  return (MlirValue){NULL};
}

MlirValue scopes_record(Scopes *s, const void *name, Values values, MlirValue result) {
  MlirValue *copy = ARENA_NEW(s->arena, MlirValue, values.count);
  memcpy(copy, values.items, values.count * sizeof(MlirValue));
  Known *known = ARENA_NEW(s->arena, Known, 1);
  *known = (Known){name, {copy, values.count}, result, value_map_get(&s->known, copy[0])};
  value_map_put(&s->known, copy[0], known);
  return result;
}

MlirValue scopes_constant(Scopes *s, int64_t n) {
  for (const Constant *known = s->constants; known; known = known->next)
    if (known->n == n)
      return known->value;
  Builder top = s->outermost->b;
  top.before = mlirBlockGetFirstOperation(top.block);
  Constant *fresh = ARENA_NEW(s->arena, Constant, 1);
  *fresh = (Constant){n, ir_constant(&top, s->index, n), s->constants};
  s->constants = fresh;
  return fresh->value;
}

MlirValue scopes_apply(Scopes *s, Binary binary, MlirValue x, MlirValue y) {
  MlirValue result = scopes_recall(s, (const void *)binary, VALUES(x, y));
  if (result.ptr)
    return result;
  result = binary(&scope_of(s, VALUES(x, y))->b, x, y);
  int64_t n;
  if (mlirTypeEqual(mlirValueGetType(result), s->index) && ir_is_constant(result, &n))
    result = scopes_constant(s, n);
  return scopes_record(s, (const void *)binary, VALUES(x, y), result);
}

MlirValue scopes_add(Scopes *s, MlirValue x, MlirValue y, int64_t n) {
  return scopes_apply(s, ir_add, x, scopes_apply(s, ir_mul, y, scopes_constant(s, n)));
}

static MlirValue divide(Builder *b, MlirValue x, MlirValue divisor) {
  int64_t n;
  ir_is_constant(divisor, &n);
  return ir_div(b, x, n);
}

MlirValue scopes_div(Scopes *s, MlirValue x, int64_t n) {
  return scopes_apply(s, divide, x, scopes_constant(s, n));
}

MlirValue scopes_mod(Scopes *s, MlirValue x, int64_t n) {
  return n == 1 ? scopes_constant(s, 0) : scopes_add(s, x, scopes_div(s, x, n), -n);
}
