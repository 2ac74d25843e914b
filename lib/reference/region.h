// region.h: interpreting the elementwise region of a map on bounded values.
#ifndef GABBRO_LIB_REFERENCE_REGION_H
#define GABBRO_LIB_REFERENCE_REGION_H

#include "lib/reference/node.h"

// The caller releases `*out_region` with free().
bool region_import(MlirBlock block, Region **out_region, GabbroError *error);

// `inputs` holds `count` elements for the region's first argument, then for its second, and so on.
void region_apply(const Region *region, const ReferenceValue *inputs, size_t count,
                  ReferenceValue *out_elements);

// Whether the region multiplies by this argument, as it is or converted.
bool region_multiplies_by(const Region *region, int argument);
// Whether it compares this argument, or selects by it, likewise.
bool region_compares(const Region *region, int argument);
// Whether it divides, or takes a root or a transcendental function.
bool region_has_function(const Region *region);
bool region_has_infinity(const Region *region); // As a constant.

#endif
