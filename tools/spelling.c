#include "tools/spelling.h"

#include "base/util.h"

#include <ctype.h>

enum { MAX_WORD = 64 };

// Letter case, and the choice between '-' and '_', are the commonest slips and cost nothing.
static int fold(char c) { return c == '_' ? '-' : tolower((unsigned char)c); }

// The insertions, deletions, replacements and swaps of neighbours that turn `x` into `y`.
static int edit_distance(const char *x, int x_length, const char *y, int y_length) {
  int cost[MAX_WORD + 1][MAX_WORD + 1];
  for (int i = 0; i <= x_length; i++) {
    for (int j = 0; j <= y_length; j++) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      int best = min_int(cost[i - 1][j], cost[i][j - 1]) + 1;
      best = min_int(best, cost[i - 1][j - 1] + (fold(x[i - 1]) != fold(y[j - 1])));
      if (i > 1 && j > 1 && x[i - 1] == y[j - 2] && x[i - 2] == y[j - 1])
        best = min_int(best, cost[i - 2][j - 2] + 1);
      cost[i][j] = best;
    }
  }
  return cost[x_length][y_length];
}

Spelling spelling_start(const char *word, size_t length) {
  int allowed = length < 3 ? 0 : length < 6 ? 1 : 2;
  return (Spelling){.word = word, .length = length, .distance_to_beat = allowed + 1};
}

void spelling_offer(Spelling *spelling, const char *candidate, size_t length) {
  if (spelling->length > MAX_WORD || length > MAX_WORD)
    return;
  int distance = edit_distance(spelling->word, (int)spelling->length, candidate, (int)length);
  if (distance >= spelling->distance_to_beat)
    return;
  spelling->best = candidate;
  spelling->best_length = length;
  spelling->distance_to_beat = distance;
}
