#include "lib/backend/link.h"

#include "base/error.h"
#include "base/util.h"
#include "lib/glue/glue.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_mutex_t lld_lock = PTHREAD_MUTEX_INITIALIZER;
static bool lld_is_broken;

static void drain(int pipe, FILE *stream) {
  char chunk[16 << 10];
  for (;;) {
    ssize_t count = read(pipe, chunk, sizeof chunk);
    if (count > 0)
      fwrite(chunk, 1, (size_t)count, stream);
    else if (count == 0 || errno != EINTR)
      return;
  }
}

static void keep_message(MlirStringRef text, void *error) {
  error_set(error, "%.*s", (int)text.length, text.data);
}

static bool run_lld(int input, int output, GabbroError *error) {
  char in[32], out[32];
  snprintf(in, sizeof in, "/proc/self/fd/%d", input);
  snprintf(out, sizeof out, "/proc/self/fd/%d", output);
  const char *arguments[] = {"ld.lld", "-shared", "--no-undefined", "--threads=1", in, "-o", out};
  GabbroError message = {"lld cannot run again in this process after an earlier failure"};
  LldResult result = LLD_CANNOT_RUN_AGAIN;
  pthread_mutex_lock(&lld_lock);
  if (!lld_is_broken)
    result = glue_run_lld(arguments, COUNT_OF(arguments), keep_message, &message);
  lld_is_broken = result == LLD_CANNOT_RUN_AGAIN;
  pthread_mutex_unlock(&lld_lock);
  return result == LLD_SUCCEEDED || fail(error, "linking failed: %s", message.message);
}

typedef struct {
  int input, output;
  GabbroError *error;
  bool ok;
} Link;

// A thread of its own: lld keeps the sections of every link until the thread that read them ends.
static void *link_and_close(void *user) {
  Link *link = user;
  link->ok = run_lld(link->input, link->output, link->error);
  close(link->output);
  return NULL;
}

// The output is a pipe: lld cannot write to a memfd, and for a regular file it installs signal
// handlers.
static bool link_into(int input, FILE *stream, GabbroError *error) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return fail(error, "cannot make a pipe for the linker: %s", strerror(errno));
  Link link = {input, ends[1], error};
  pthread_t linker;
  if (pthread_create(&linker, NULL, link_and_close, &link) == 0) {
    drain(ends[0], stream);
    pthread_join(linker, NULL);
  } else {
    error_set(error, "cannot start a thread");
    close(ends[1]);
  }
  close(ends[0]);
  return link.ok;
}

bool link_code_object(const void *object, size_t size, Bytes *out_code, GabbroError *error) {
  Bytes code = {0};
  FILE *stream = open_memstream(&code.data, &code.size);
  if (!stream)
    return fail(error, "out of memory");
  int input = memfd_create("gabbro-object", MFD_CLOEXEC);
  bool ok = (input >= 0 && write(input, object, size) == (ssize_t)size) ||
            fail(error, "cannot hand the object to the linker: %s", strerror(errno));
  ok = ok && link_into(input, stream, error);
  if (input >= 0)
    close(input);
  bool lost = ferror(stream);
  if (fclose(stream) != 0 || lost)
    ok = ok && fail(error, "out of memory");
  if (ok)
    *out_code = code;
  else
    free(code.data);
  return ok;
}
