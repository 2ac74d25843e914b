// Products. Each layout has the atom's own registers first, so every further register bit counts
// instructions, and the instructions that belong together are found by their coordinates.
#include "base/util.h"
#include "lib/ir/query.h"
#include "lib/layout/derive.h"
#include "passes/lane/lowering.h"
#include "passes/lane/nvptx.h"

// One of A, B and C, cut into the vectors that the atom takes.
typedef struct {
  Layout layout;
  const Fragment *fragment;
  Grouping vectors;
  MlirType type;
  int count;
  MlirValue *values; // Null until first used.
} Operand;

static const MmaAtom *atom_of(const Lowering *l, MlirOperation op) {
  GabbroType type = ir_element(ir_operand(op, 0));
  const MmaAtom *atom = mma_atom_named(l->target, type, ir_as_string(ir_attr(op, "atom"), ""));
  return atom && atom->input == type ? atom : NULL;
}

Grouping mma_vectors(Lowering *l, MlirOperation op) {
  const MmaAtom *atom = atom_of(l, op);
  return grouping_of_first(atom && atom->form == FORM_INTRINSIC ? atom_registers(&atom->layout->c)
                                                                : 1);
}

static Operand cut(Lowering *l, MlirValue tile, const AtomOperand *shape, int carrier_bits) {
  int length = atom_registers(shape);
  Operand operand = {layout_of(tile), fragment_of(l, tile), grouping_of_first(length)};
  operand.type = carrier_bits == 0
                     ? ir_vector_type(operand.fragment->type, length)
                     : ir_vector_type(ir_int_type(l->b.context, carrier_bits),
                                      length * operand.fragment->bytes * 8 / carrier_bits);
  operand.count = operand.fragment->count / length;
  operand.values = ARENA_NEW(l->arena, MlirValue, operand.count);
  return operand;
}

static MlirValue value_of(Lowering *l, Operand *operand, int vector) {
  if (mlirValueIsNull(operand->values[vector]))
    operand->values[vector] =
        fragment_get(l, operand->fragment, &operand->vectors, vector, operand->type);
  return operand->values[vector];
}

static Coord coord_of(const Operand *operand, int vector) {
  return layout_register(&operand->layout, vector << operand->vectors.count);
}

static MlirValue emit_atom(Builder *b, const MmaAtom *atom, const MlirValue abc[3]) {
  if (!atom->instruction)
    return ir_add(b, ir_mul(b, abc[0], abc[1]), abc[2]);
  if (atom->form == FORM_PTX)
    return ptx_mma(b, atom, abc);
  MlirValue operands[ATOM_MAX_BITS];
  int count = 0;
  for (const char *letter = atom->operands; *letter; letter++) {
    if (*letter >= 'a' && *letter <= 'c')
      operands[count++] = abc[*letter - 'a'];
    else
      operands[count++] =
          ir_constant(b, ir_int_type(b->context, *letter == '0' ? 32 : 1), *letter == 't');
  }
  return emit_intrinsic(b, atom->instruction, (Values){operands, count}, mlirValueGetType(abc[2]));
}

// Which vector of each operand and of the sums an instruction takes.
typedef struct {
  int vectors[3];
} Instruction;

// In order of k, so that an instruction's sums are not needed again for as long as possible.
static Instruction *list_instructions(Lowering *l, const Operand *operands, int *out_count) {
  const Operand *x = &operands[0], *y = &operands[1], *sums = &operands[2];
  int rows = layout_extent(&sums->layout, 0), columns = layout_extent(&sums->layout, 1);
  int *sum_at = ARENA_NEW(l->arena, int, rows *columns); // One more than the vector.
  for (int i = 0; i < sums->count; i++)
    sum_at[coord_of(sums, i).at[0] * columns + coord_of(sums, i).at[1]] = i + 1;
  Coord *coords[2];
  for (int which = 0; which < 2; which++) {
    coords[which] = ARENA_NEW(l->arena, Coord, operands[which].count);
    for (int i = 0; i < operands[which].count; i++)
      coords[which][i] = coord_of(&operands[which], i);
  }
  Instruction *instructions = ARENA_NEW(l->arena, Instruction, x->count * y->count);
  *out_count = 0;
  for (int k = 0; k < layout_extent(&x->layout, DIM_K); k++) {
    for (int i = 0; i < x->count; i++) {
      for (int j = 0; coords[0][i].at[DIM_K] == k && j < y->count; j++) {
        int sum = sum_at[coords[0][i].at[DIM_ROWS] * columns + coords[1][j].at[DIM_ROWS]];
        if (coords[1][j].at[DIM_K] == k && sum > 0)
          instructions[(*out_count)++] = (Instruction){{i, j, sum - 1}};
      }
    }
  }
  return instructions;
}

bool lower_mma(Lowering *l, MlirOperation op) {
  const MmaAtom *atom = atom_of(l, op);
  if (!atom)
    return ir_fail(op, "tile.mma names no atom that %s has for its type", l->target->chip->name);
  if (atom->form == FORM_GROUP)
    return lower_group_mma(l, op, atom);
  if (!has_layout(ir_operand(op, 0)) || !has_layout(ir_operand(op, 1)))
    return ir_fail(op, "%s takes its operands in registers", atom->name);
  bool swapped = ir_has(op, "swapped");
  const AtomOperand *shapes[] = {&atom->layout->a, &atom->layout->b};
  Operand operands[] = {cut(l, ir_operand(op, 0), shapes[swapped], atom->carrier_bits),
                        cut(l, ir_operand(op, 1), shapes[!swapped], atom->carrier_bits),
                        cut(l, ir_operand(op, 2), &atom->layout->c, 0)};
  int count;
  const Instruction *instructions = list_instructions(l, operands, &count);
  if (count == 0 ||
      count * atom_extent(atom, AXIS_K) != operands[2].count * ir_extent(ir_operand(op, 0), DIM_K))
    return ir_fail(op, "the layouts of tile.mma do not suit its atom");

  // Interleaving goes back to put the products between the memory instructions that are already
  // there. Those end at three quarters of the way, so that they are complete by the next barrier.
  Builder end = l->b;
  int gaps = ir_has(op, "interleaved") ? l->mark_count : 0, gap = -1;
  for (int i = 0; i < count; i++) {
    int wanted = min_int(gaps - 1, (int)ceil_div(4LL * i * (gaps - 1), 3LL * count));
    if (wanted != gap) {
      if (gap >= 0)
        l->isa->pin(&l->b);
      gap = wanted;
      l->b = builder_after(l->marks[gap]);
      if (gap > 0)
        l->isa->pin(&l->b);
    }
    const int *vectors = instructions[i].vectors;
    MlirValue abc[3];
    for (int which = 0; which < 3; which++)
      abc[which < 2 ? which ^ swapped : which] = value_of(l, &operands[which], vectors[which]);
    operands[2].values[vectors[2]] = emit_atom(&l->b, atom, abc);
  }
  l->b = end;
  l->mark_count = 0;

  Fragment *result = fragment_create(l, ir_result(op, 0));
  for (int i = 0; i < operands[2].count; i++)
    fragment_set(result, &operands[2].vectors, i, value_of(l, &operands[2], i));
  return true;
}
