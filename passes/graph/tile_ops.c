#include "passes/graph/tile_ops.h"

#include "base/util.h"
#include "lib/frontend/elements.h"
#include "lib/ir/query.h"

#include <assert.h>

MlirValue tile_float(Builder *b, double value) {
  return element_float(b, mlirF32TypeGet(b->context), value);
}

MlirValue tile_splat(Builder *b, MlirValue scalar, int64_t rows, int64_t columns) {
  MlirType type = ir_tile_type(b->context, rows, columns, ir_gabbro_type(mlirValueGetType(scalar)));
  return ir_value(b, "tile.splat", VALUES(scalar), type, NO_ATTRS);
}

TileMap tile_map(Builder *b, Values inputs, GabbroType type) {
  TileMap map;
  MlirType elements[COUNT_OF(map.in)];
  assert(inputs.count <= COUNT_OF(map.in));
  for (int i = 0; i < inputs.count; i++)
    elements[i] = ir_element_type(b->context, ir_element(inputs.items[i]));
  MlirType result =
      ir_tile_type(b->context, ir_extent(inputs.items[0], 0), ir_extent(inputs.items[0], 1), type);
  map.b = ir_add_block(ir_region_op(b, "tile.map", inputs, TYPES(result), NO_ATTRS, 1), 0,
                       (Types){elements, inputs.count});
  for (int i = 0; i < inputs.count; i++)
    map.in[i] = mlirBlockGetArgument(map.b.block, i);
  return map;
}

MlirValue tile_map_end(TileMap *map, MlirValue element) {
  ir_op(&map->b, "tile.yield", VALUES(element), NO_TYPES, NO_ATTRS);
  return ir_result(mlirBlockGetParentOperation(map->b.block), 0);
}
