// amdgpu.h: the instructions and function attributes of AMD GPUs.
#ifndef GABBRO_PASSES_LANE_AMDGPU_H
#define GABBRO_PASSES_LANE_AMDGPU_H

#include "passes/lane/lowering.h"

// `name` is an LLVM intrinsic. Its result may be a null type.
MlirValue emit_intrinsic(Builder *b, const char *name, Values operands, MlirType result);

// `registers` is what a lane is expected to need.
void amdgpu_mark_kernel(MlirOperation function, const Target *target, int threads, int registers);
MlirValue amdgpu_workgroup(Builder *b);
MlirValue amdgpu_thread(Builder *b);
MlirValue amdgpu_first_lane(Builder *b, MlirValue value);
// The same value, in vector or scalar registers, of which LLVM then knows nothing.
MlirValue amdgpu_opaque(Builder *b, MlirValue value, bool per_lane);

// Byte i of the result is byte selectors[i] of the eight in (low, high).
MlirValue amdgpu_permute(Builder *b, MlirValue low, MlirValue high, const int selectors[4]);

// Exchanges lane bit 4 or 5 with the choice between two registers.
enum { FIRST_SWAPPABLE_LANE_BIT = 4 };
void amdgpu_swap_lanes(Builder *b, int lane_bit, MlirValue words[2]);

MlirOperation amdgpu_pin(Builder *b);
void amdgpu_priority(Builder *b, int priority);
void amdgpu_barrier(Builder *b, const Target *target);
// `copies` is negative to wait for none.
void amdgpu_wait(Builder *b, const Target *target, bool lds, int copies);

// A buffer reaches BUFFER_BYTES from its base. The hardware drops what lies beyond, such as a lane
// whose offset is BUFFER_MASKED, and everything if `valid` (which may be null) is false.
#define BUFFER_BYTES INT64_C(0x7fffffff)
#define BUFFER_MASKED INT64_C(0x80000000)
enum { BUFFER_IMMEDIATE_LIMIT = 4096, DIRECT_LOAD_ALIGNMENT = 4 };
MlirValue amdgpu_buffer(Builder *b, const Target *target, MlirValue base, MlirValue valid);

typedef struct {
  MlirValue buffer, lane_offset, scalar_offset;
} BufferAddress;

MlirOperation amdgpu_buffer_load(Builder *b, BufferAddress address, MlirType type);
MlirOperation amdgpu_buffer_store(Builder *b, BufferAddress address, MlirValue value);
// The wave's lanes land side by side from `lds`.
MlirOperation amdgpu_buffer_load_to_lds(Builder *b, BufferAddress address, MlirValue lds,
                                        int bytes);

// Promises that gabbro-synchronize has ordered this LDS access against direct loads. Without that,
// LLVM waits for all of them first.
void amdgpu_mark_apart_from_copies(MlirOperation access);

#endif
