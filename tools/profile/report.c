#include "tools/profile/report.h"

#include "base/error.h"

#include <jansson.h>

typedef struct {
  double microseconds, spread_percent, tflops, gigabytes_per_second;
} Figures;

static Figures figures_of(const Contest *contest, const Timing *timing) {
  return (Figures){timing->median * 1e6, timing->spread * 100,
                   contest->operations / timing->median / 1e12,
                   contest->traffic_bytes / timing->median / 1e9};
}

void report_print_caption(const GabbroDeviceInfo *device, FILE *stream) {
  fprintf(stream, "figures: measured on %s (%s), as the median time of one run\n", device->name,
          device->id);
}

static void print_line(const Contest *contest, const Entrant *entrant, FILE *stream) {
  Figures figures = figures_of(contest, &entrant->timing);
  fprintf(stream, " %.2f us, spread %.1f%%, %.1f TFLOP/s, %.0f GB/s, %s%s%s\n",
          figures.microseconds, figures.spread_percent, figures.tflops,
          figures.gigabytes_per_second, entrant->config, entrant->verdict ? ": " : "",
          entrant->verdict ? entrant->verdict : "");
}

static void print_table(const Contest *contest, FILE *stream) {
  const char *verdict_heading = contest->entrants[0].verdict ? "verdict  " : "";
  fprintf(stream, "\n%5s %6s %11s %7s %8s %7s  %sconfig\n", "rank", "model", "us", "spread",
          "TFLOP/s", "GB/s", verdict_heading);
  for (int i = 0; i < contest->count - contest->failures; i++) {
    const Entrant *entrant = &contest->entrants[i];
    Figures figures = figures_of(contest, &entrant->timing);
    fprintf(stream, "%5d %6d %11.2f %6.1f%% %8.1f %7.0f  %s%s\n", i + 1, entrant->model_rank,
            figures.microseconds, figures.spread_percent, figures.tflops,
            figures.gigabytes_per_second, entrant->verdict ? "PASS     " : "", entrant->config);
  }
}

void report_print_text(const ReportSubject *subject, const Contest *contest, bool ranked,
                       FILE *stream) {
  const Entrant *first = &contest->entrants[0];
  if (ranked ? first->failed : first->timing.samples == 0)
    return;
  if (subject->source)
    fprintf(stream, "%s:%d: ", subject->source, subject->line);
  fprintf(stream, "%s:", subject->problem);
  if (ranked)
    print_table(contest, stream);
  else
    print_line(contest, first, stream);
}

static json_t *timing_json(const Contest *contest, const Timing *timing) {
  Figures figures = figures_of(contest, timing);
  return json_pack("{sf sf sf sf sf sf si si si sb}", "microseconds", figures.microseconds,
                   "fastest_microseconds", timing->fastest * 1e6, "slowest_microseconds",
                   timing->slowest * 1e6, "spread_percent", figures.spread_percent, "tflops",
                   figures.tflops, "gigabytes_per_second", figures.gigabytes_per_second, "samples",
                   timing->samples, "runs_per_sample", timing->runs, "sets", timing->sets, "graph",
                   timing->uses_graph);
}

// NULL on failure.
static json_t *entrant_json(const ReportSubject *subject, const Contest *contest, int index) {
  const Entrant *entrant = &contest->entrants[index];
  json_t *object = json_pack(
      "{ss so? ss ss ss ss so? si ss? ss?}", "problem", subject->problem, "line",
      subject->source ? json_integer(subject->line) : NULL, "figures", "measured", "device",
      subject->device->id, "device_name", subject->device->name, "config", entrant->config, "rank",
      entrant->failed ? NULL : json_integer(index + 1), "model_rank", entrant->model_rank,
      "verdict", entrant->verdict, "error", entrant->fault);
  if (object && entrant->timing.samples > 0 &&
      json_object_update_new(object, timing_json(contest, &entrant->timing)) != 0) {
    json_decref(object);
    return NULL;
  }
  return object;
}

bool report_print_json(const ReportSubject *subject, const Contest *contest, FILE *stream,
                       GabbroError *error) {
  for (int i = 0; i < contest->count; i++) {
    json_t *object = entrant_json(subject, contest, i);
    if (!object)
      return fail(error, "a name is not UTF-8, or memory ran out");
    json_dumpf(object, stream, JSON_REAL_PRECISION(6));
    fputc('\n', stream);
    json_decref(object);
  }
  return true;
}
