#include "lib/view/cover.h"

#include "base/util.h"

static Cover empty_cover(Arena *arena, Runs runs) {
  return (Cover){0, ARENA_NEW(arena, CoverLoad, runs.count),
                 ARENA_NEW(arena, CoverPlace, runs.count)};
}

Cover cover_each(Arena *arena, Runs runs) {
  Cover cover = empty_cover(arena, runs);
  for (; cover.count < runs.count; cover.count++) {
    cover.loads[cover.count] = (CoverLoad){runs.firsts[cover.count], runs.length};
    cover.places[cover.count] = (CoverPlace){cover.count, 0};
  }
  return cover;
}

// Whether they are a constant distance apart, and valid together.
static bool are_kin(const ViewElement *x, const ViewElement *y) {
  bool kin = !x->never_valid && !y->never_valid && x->condition_count == y->condition_count &&
             index_equal_terms(x->offset, y->offset);
  for (int i = 0; kin && i < x->condition_count; i++)
    kin = index_equal(x->conditions[i], y->conditions[i]);
  return kin;
}

// Some runs that are kin, by address.
typedef struct {
  Runs runs;
  int count, *members;
  int longest;
  bool aligned;
} Kin;

static int64_t start_of(const Kin *kin, int i) {
  return kin->runs.firsts[kin->members[i]].offset->constant;
}

// The load that takes the most members from `next` on, and the shortest such. Returns how many.
static int best_load(Arena *arena, const Kin *kin, int next, CoverLoad *out_load) {
  const ViewElement *first = &kin->runs.firsts[kin->members[next]];
  int64_t low = start_of(kin, 0), high = start_of(kin, kin->count - 1) + kin->runs.length;
  int64_t wanted = first->offset->constant;
  int most = 0;
  for (int length = kin->runs.length; length <= kin->longest; length *= 2) {
    int64_t start = kin->aligned ? wanted & -(int64_t)length : min64(wanted, high - length);
    start = length == kin->runs.length ? wanted : start;
    const Index *offset = index_offset(arena, first->offset, start - wanted);
    if (most > 0 && (start < low || start + length > high ||
                     (kin->aligned && index_multiple(offset) % length != 0)))
      break;
    int taken = 0;
    while (next + taken < kin->count &&
           start_of(kin, next + taken) + kin->runs.length <= start + length)
      taken++;
    if (taken > most) {
      most = taken;
      *out_load = (CoverLoad){*first, length};
      out_load->first.offset = offset;
    }
  }
  return most;
}

static void cover_kin(Arena *arena, const Kin *kin, Cover *cover) {
  for (int next = 0; next < kin->count; cover->count++) {
    CoverLoad *load = &cover->loads[cover->count];
    for (int taken = best_load(arena, kin, next, load); taken > 0; taken--, next++)
      cover->places[kin->members[next]] =
          (CoverPlace){cover->count, (int)(start_of(kin, next) - load->first.offset->constant)};
  }
}

Cover cover_shared(Arena *arena, Runs runs, int longest, bool aligned) {
  Cover cover = empty_cover(arena, runs);
  Kin kin = {runs, 0, ARENA_NEW(arena, int, runs.count), longest, aligned};
  bool *done = ARENA_NEW(arena, bool, runs.count);
  for (int first = 0; first < runs.count; first++) {
    kin.count = 0;
    for (int i = done[first] ? runs.count : first; i < runs.count; i++) {
      if (done[i] || (i > first && !are_kin(&runs.firsts[first], &runs.firsts[i])))
        continue;
      done[i] = true;
      int at = kin.count++;
      for (; at > 0 && start_of(&kin, at - 1) > runs.firsts[i].offset->constant; at--)
        kin.members[at] = kin.members[at - 1];
      kin.members[at] = i;
    }
    cover_kin(arena, &kin, &cover);
  }
  return cover;
}
