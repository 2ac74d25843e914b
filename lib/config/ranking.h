// ranking.h: what the searches share: the values of a field, and the candidates found so far.
#ifndef GABBRO_LIB_CONFIG_RANKING_H
#define GABBRO_LIB_CONFIG_RANKING_H

#include "base/util.h"
#include "lib/config/search.h"

// The values that one field ranges over.
typedef struct {
  int count;
  int values[16];
} Choices;
#define CHOICES(...) ((Choices){COUNT_OF(((int[]){__VA_ARGS__})), {__VA_ARGS__}})

static inline Choices unless_given(int given, Choices choices) {
  return given ? CHOICES(given) : choices;
}

// A sum of `depth` terms is split only to fill cores that would be idle: by as much as fills them
// once, or a few times.
Choices splits_for(const GemmShape *shape, const Target *target, const Config *config, int resident,
                   int64_t depth);
// A slice gives each lane one of the widest reads along k, or a few, where a step is that long.
Choices slices_for(const MmaAtom *atom, int depth, int count);
// The atom with that name, or all that are worth trying if it is NULL.
bool choose_atoms(const GemmShape *shape, const Target *target, const char *name,
                  const MmaAtom **out_atoms, int *out_count, GabbroError *error);

typedef struct {
  Arena *arena;
  int limit; // 0 for none.
  Candidates found;
  int capacity;
  int closest_fit; // -1 until something has been refused.
  GabbroError closest;
} Ranking;

static inline Ranking ranking_begin(Arena *arena, int limit) {
  return (Ranking){arena, limit, .closest_fit = -1};
}
void ranking_keep(Ranking *ranking, Candidate candidate);
// Where to put the reason for a refusal that got this far: formatting one is slow, so mostly
// nowhere.
GabbroError *ranking_reason(Ranking *ranking, Fit fit);
// The best, in order. If there is none, the error says what stopped the one that came closest.
bool ranking_end(const Ranking *ranking, Candidates *out_candidates, GabbroError *error);

#endif
