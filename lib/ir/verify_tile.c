#include "lib/ir/verify.h"

const Verifier tile_verifiers[] = {{"tile.map", verify_map}, {NULL, NULL}};
