// report.h: the results of `gabbro profile`, as text or as a line of JSON each.
#ifndef GABBRO_TOOLS_PROFILE_REPORT_H
#define GABBRO_TOOLS_PROFILE_REPORT_H

#include "tools/profile/contest.h"

typedef struct {
  const GabbroDeviceInfo *device;
  const char *problem; // As a list line, or the name of its file.
  const char *source;  // The list, or NULL.
  int line;
} ReportSubject;

// The line that says what the figures of the text are. It comes once, before them all.
void report_print_caption(const GabbroDeviceInfo *device, FILE *stream);

// The entrants that were timed, as a table if `ranked`. Those that failed are left out of a table.
void report_print_text(const ReportSubject *subject, const Contest *contest, bool ranked,
                       FILE *stream);

// Every entrant.
bool report_print_json(const ReportSubject *subject, const Contest *contest, FILE *stream,
                       GabbroError *error);

#endif
