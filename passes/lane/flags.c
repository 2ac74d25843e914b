// Masks that change from step to step, at the price of one instruction.
//
// Whether a pixel is inside the image under a tap is `lane's coordinate + step's tap >= 0`, and
// only a few taps can make that false. Before the loop each lane sets a flag for each tap that
// does, in the bits above its offset. A step clears the flags of the other taps, and one that is
// left puts the offset out of range.
#include "base/util.h"
#include "lib/index/analysis.h"
#include "passes/lane/access.h"

enum { OFFSET_BITS = 31 }; // The last bit masks a lane in every step.

typedef struct {
  const Index *own, *step;
} Sides;

static bool take_apart(Lowering *l, MlirBlock loop, const Index *condition, Sides *out_sides) {
  const Index *step = index_part_in(l->arena, condition, loop);
  *out_sides = (Sides){index_sub(l->arena, condition, step), step};
  Range own = index_range(out_sides->own), steps = index_range(step);
  return step->count > 0 && !index_is_per_lane(step) && out_sides->own->count > 0 &&
         (steps.high - steps.low) / index_multiple(step) < OFFSET_BITS &&
         max64(-own.low - steps.low, own.high + steps.high) <= INT32_MAX;
}

static int find_group(const Flags *flags, const Index *step) {
  int i = 0;
  while (i < flags->count && !index_equal(flags->groups[i].step, step))
    i++;
  return i;
}

static void add_condition(Flags *flags, Sides sides) {
  int i = find_group(flags, sides.step);
  if (i == MAX_FLAG_GROUPS)
    return;
  Range steps = index_range(sides.step);
  FlagGroup *group = &flags->groups[i];
  if (i == flags->count)
    flags->groups[flags->count++] = (FlagGroup){sides.step, steps.low, index_multiple(sides.step)};
  int64_t last_failing = min64(steps.high, -index_range(sides.own).low - 1);
  group->count =
      max_int(group->count, (int)((last_failing - steps.low) / max64(group->spacing, 1)) + 1);
}

static MlirValue emit_selector(Lowering *l, const Flags *flags) {
  Builder *b = &l->b;
  MlirValue selector = ir_i32(b, BUFFER_MASKED | (flags->limit - 1));
  for (const FlagGroup *group = flags->groups; group < flags->groups + flags->count; group++) {
    const Index *number =
        index_div(l->arena, index_offset(l->arena, group->step, -group->first), group->spacing);
    MlirValue first = ir_i32(b, INT64_C(1) << group->bit), shift = emit_index(l, number, 32);
    MlirValue flag =
        ir_value(b, "arith.shli", VALUES(first, shift), mlirValueGetType(first), NO_ATTRS);
    selector =
        ir_or(b, selector, ir_mask(b, flag, ((INT64_C(1) << group->count) - 1) << group->bit));
  }
  return selector;
}

Flags flags_plan(Lowering *l, const Access *a, MlirBlock loop, int64_t reach) {
  Flags wanted = {0}, flags = {0};
  for (const CoverLoad *load = a->cover.loads; load < a->cover.loads + a->cover.count; load++) {
    Sides sides;
    for (int i = 0; i < load->first.condition_count; i++)
      if (take_apart(l, loop, load->first.conditions[i], &sides))
        add_condition(&wanted, sides);
  }
  int bit = OFFSET_BITS;
  for (FlagGroup *group = wanted.groups; group < wanted.groups + wanted.count; group++) {
    if (group->count > bit || INT64_C(1) << (bit - group->count) <= reach)
      continue;
    group->bit = bit -= group->count;
    flags.groups[flags.count++] = *group;
  }
  flags.limit = INT64_C(1) << bit;
  if (flags.count > 0)
    flags.selector = emit_selector(l, &flags);
  return flags;
}

MlirValue flags_of(Lowering *l, const Flags *flags, MlirBlock loop, const Index *condition) {
  Builder *b = &l->b;
  Sides sides;
  if (!take_apart(l, loop, condition, &sides) || find_group(flags, sides.step) == flags->count)
    return (MlirValue){NULL};
  const FlagGroup *group = &flags->groups[find_group(flags, sides.step)];
  MlirValue own = emit_index(l, sides.own, 32), all = ir_i32(b, 0);
  for (int i = 0; i < group->count; i++) {
    MlirValue sign = ir_shift(b, ir_offset(b, own, group->first + i * group->spacing), -31);
    all = ir_or(b, all, ir_shift(b, sign, group->bit + i));
  }
  return all;
}
