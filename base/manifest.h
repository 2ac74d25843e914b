// manifest.h: the version and the limit of the JSON form of a launch plan.
#ifndef GABBRO_BASE_MANIFEST_H
#define GABBRO_BASE_MANIFEST_H

enum { MANIFEST_FORMAT = 1, MANIFEST_MAX_BYTES = 1 << 20 };

#endif
