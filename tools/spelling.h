// spelling.h: finding the known word that a mistyped one was meant to be.
#ifndef GABBRO_TOOLS_SPELLING_H
#define GABBRO_TOOLS_SPELLING_H

#include <stddef.h>

typedef struct {
  const char *word;
  size_t length;
  const char *best; // The nearest candidate so far, or NULL while none is near.
  size_t best_length;
  int distance_to_beat;
} Spelling;

// Neither the word nor the candidates need end in a zero byte. They must outlive the search.
Spelling spelling_start(const char *word, size_t length);
void spelling_offer(Spelling *spelling, const char *candidate, size_t length);

#endif
