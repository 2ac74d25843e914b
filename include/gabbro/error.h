// error.h: how every Gabbro function reports a failure.
//
// A function that can fail returns false and fills the caller's GabbroError, which may be NULL.
// Its `out_` parameters are then left untouched. The library never exits, prints or writes a file.
#ifndef GABBRO_ERROR_H
#define GABBRO_ERROR_H

typedef struct GabbroError {
  char message[1024]; // One line that names the cause, without a trailing newline.
} GabbroError;

#endif
