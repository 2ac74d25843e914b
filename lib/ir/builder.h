// builder.h: creating operations, types and attributes.
//
// C leaves the order of arguments unspecified, so nest at most one emitting call in a call.
#ifndef GABBRO_LIB_IR_BUILDER_H
#define GABBRO_LIB_IR_BUILDER_H

#include "gabbro/types.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/IR.h>

// Where new operations go.
typedef struct {
  MlirContext context;
  MlirLocation location;
  MlirBlock block;
  MlirOperation before; // Null: at the end of the block.
} Builder;

Builder builder_at_end(MlirBlock block, MlirLocation location);
Builder builder_before(MlirOperation op);
Builder builder_after(MlirOperation op);

// Lists that borrow their items. An attribute with a null value is left out.
typedef struct {
  const char *name;
  MlirAttribute value;
} Attr;
typedef struct {
  const MlirValue *items;
  int count;
} Values;
typedef struct {
  const MlirType *items;
  int count;
} Types;
typedef struct {
  const Attr *items;
  int count;
} Attrs;

#define IR_LIST(List, Item, ...)                                                                   \
  ((List){(Item[]){__VA_ARGS__}, (int)(sizeof((Item[]){__VA_ARGS__}) / sizeof(Item))})
#define VALUES(...) IR_LIST(Values, MlirValue, __VA_ARGS__)
#define TYPES(...) IR_LIST(Types, MlirType, __VA_ARGS__)
#define ATTRS(...) IR_LIST(Attrs, Attr, __VA_ARGS__)
#define NO_VALUES ((Values){NULL, 0})
#define NO_TYPES ((Types){NULL, 0})
#define NO_ATTRS ((Attrs){NULL, 0})

static inline MlirStringRef ir_ref(const char *text) {
  return mlirStringRefCreateFromCString(text);
}

// Operations. The block owns them, and their dialect must be loaded: see ir_load_dialects().
MlirOperation ir_op(Builder *b, const char *name, Values operands, Types results, Attrs attrs);
MlirValue ir_value(Builder *b, const char *name, Values operands, MlirType result, Attrs attrs);
MlirOperation ir_region_op(Builder *b, const char *name, Values operands, Types results,
                           Attrs attrs, int regions);
// Adds a block to a region of `op`, and returns a builder at its end.
Builder ir_add_block(MlirOperation op, int region, Types arguments);
void ir_insert(Builder *b, MlirOperation detached);
// Destroys the pure operations of a block, and of those inside it, whose results are not used.
void ir_erase_unused(MlirBlock block);

// An scf.for with its body begun; the caller ends the body with ir_yield().
typedef struct {
  MlirOperation op;
  Builder body;
  MlirValue counter;
} Loop;
Loop ir_for(Builder *b, MlirValue first, MlirValue limit, MlirValue step, Values initial);
MlirValue ir_carried(const Loop *loop, int index);
// An scf.if with no results and no else. Returns a builder inside it.
Builder ir_if(Builder *b, MlirValue condition);
// An scf.if that gives `otherwise` where the condition is false. The caller ends `then`.
typedef struct {
  MlirOperation op;
  Builder then;
} Branch;
Branch ir_branch(Builder *b, MlirValue condition, Values otherwise);
void ir_yield(Builder *b, Values values);

// Types.
MlirType ir_tile_type(MlirContext context, int64_t rows, int64_t columns, GabbroType element);
MlirType ir_int_type(MlirContext context, int bits);
MlirType ir_element_type(MlirContext context, GabbroType type);
MlirType ir_vector_type(MlirType element, int count); // `element` itself if the count is 1.
MlirType ir_pointer_type(MlirContext context, int address_space);

// Attributes.
MlirAttribute ir_int_attr(MlirContext context, int bits, int64_t value);
MlirAttribute ir_i64_attr(MlirContext context, int64_t value);
MlirAttribute ir_string_attr(MlirContext context, const char *text);
MlirAttribute ir_array_attr(MlirContext context, const int64_t *values, int count);
MlirAttribute ir_dictionary_attr(MlirContext context, Attrs attrs);
// A copy of the dictionary with one entry set. Anything else counts as an empty dictionary.
MlirAttribute ir_dictionary_with(MlirAttribute dictionary, const char *name, MlirAttribute value);
void ir_set_argument_attr(MlirOperation function, int argument, const char *name,
                          MlirAttribute value);
void ir_set_attr(MlirOperation op, const char *name, MlirAttribute value);

// Integer arithmetic. It folds constants and identities. Division and remainder are unsigned.
MlirValue ir_constant(Builder *b, MlirType type, int64_t value); // A scalar of any type.
MlirValue ir_i32(Builder *b, int64_t value);
MlirValue ir_i64(Builder *b, int64_t value);
MlirValue ir_add(Builder *b, MlirValue x, MlirValue y);
MlirValue ir_sub(Builder *b, MlirValue x, MlirValue y);
MlirValue ir_mul(Builder *b, MlirValue x, MlirValue y);
MlirValue ir_min(Builder *b, MlirValue x, MlirValue y);
MlirValue ir_max(Builder *b, MlirValue x, MlirValue y);
MlirValue ir_and(Builder *b, MlirValue x, MlirValue y);
MlirValue ir_or(Builder *b, MlirValue x, MlirValue y);
MlirValue ir_xor(Builder *b, MlirValue x, MlirValue y);
MlirValue ir_offset(Builder *b, MlirValue x, int64_t n); // x + n
MlirValue ir_scale(Builder *b, MlirValue x, int64_t n);
MlirValue ir_div(Builder *b, MlirValue x, int64_t n);
MlirValue ir_mod(Builder *b, MlirValue x, int64_t n);
MlirValue ir_mask(Builder *b, MlirValue x, int64_t bits);
MlirValue ir_shift(Builder *b, MlirValue x, int bits);   // Left; logically right if negative.
MlirValue ir_less(Builder *b, MlirValue x, MlirValue y); // Signed.
MlirValue ir_select(Builder *b, MlirValue condition, MlirValue x, MlirValue y);
// A one-operand op such as "arith.extsi"; `x` itself if it has that type already.
MlirValue ir_cast(Builder *b, const char *name, MlirValue x, MlirType type);

#endif
