// The direct frame, for groups too narrow to fill a matrix tile. The result is cut into blocks, one
// for each lane, which are numbered as they lie in memory: so lanes move whole lines however many
// channels there are.
#include "base/error.h"
#include "base/util.h"
#include "passes/graph/conv_frames.h"

enum { NARROW = 16, MAX_RESULTS = 64, MAX_PRODUCTS = 1024, MAX_PHASES_IN_BLOCK = 4 };

static int channel_loop(const ConvGemm *conv) {
  return conv->direction == GABBRO_CONV_FORWARD ? LOOP_K : LOOP_C;
}

// The loop that each number of a configuration's block cuts; -1 for an axis that is not there.
static void find_block_loops(const ConvGemm *conv, int out_loops[BLOCK_RANK]) {
  out_loops[BLOCK_GROUPS] = LOOP_G;
  out_loops[BLOCK_CHANNELS] = channel_loop(conv);
  out_loops[BLOCK_ROWS] = out_loops[BLOCK_PIXELS] = -1;
  for (int i = 0; i < conv->memory[2].count; i++) {
    if (!is_loop_of(conv->memory[2].digits[i].dimension, LOOP_PIXEL))
      continue;
    out_loops[BLOCK_ROWS] = out_loops[BLOCK_PIXELS];
    out_loops[BLOCK_PIXELS] = conv->memory[2].digits[i].dimension;
  }
}

// A lane that has all the phases shares their loads, and knows which taps each has.
static int64_t phases_in_block(const ConvGemm *conv) {
  int64_t phases = 1;
  for (int i = 0; i < conv->axis_count; i++)
    phases *= min64(conv->extents[LOOP_PHASE + i], MAX_PHASES_IN_BLOCK + 1);
  return phases <= MAX_PHASES_IN_BLOCK ? phases : 1;
}

// The plain frame has the channels within the taps. They go outside if A has them so.
static Merge sum_of(const ConvGemm *conv) {
  const Merge *plain = &conv->sides[AXIS_K], *a = &conv->memory[0];
  if (plain->count == 0 || a->count == 0 ||
      !is_loop_of(a->digits[a->count - 1].dimension, LOOP_PIXEL) ||
      is_loop_of(plain->digits[plain->count - 1].dimension, LOOP_TAP))
    return *plain;
  Merge sum = {plain->count};
  for (int i = 0; i < plain->count; i++)
    sum.digits[(i + 1) % plain->count] = plain->digits[i];
  return sum;
}

// Steps take whole inner digits, and a power of two of the next. Returns how many, longest first.
static int list_depths(const Merge *sum, int64_t most, int *out_depths, int capacity) {
  int all[64] = {1}, count = 1;
  for (int i = sum->count - 1, whole = 1; i >= 0 && whole > 0; i--) {
    int64_t extent = sum->digits[i].extent;
    for (int part = 2; part < extent && extent % part == 0 && whole * part <= most; part *= 2)
      all[count++] = whole * part;
    whole = extent <= most / whole ? whole * (int)extent : 0;
    if (whole > 0)
      all[count++] = whole;
  }
  for (int i = 0; i < min_int(count, capacity); i++)
    out_depths[i] = all[count - 1 - i];
  return min_int(count, capacity);
}

static bool is_worth_trying(const ConvGemm *conv, const int *loops, const int *block, int vector) {
  const Merge *result = &conv->memory[2];
  bool channels_last =
      result->count > 0 && !is_loop_of(result->digits[result->count - 1].dimension, LOOP_PIXEL);
  bool fits = true;
  for (int i = 0; i < BLOCK_RANK; i++)
    fits &= block[i] < 2 * (loops[i] < 0 ? 1 : conv->extents[loops[i]]);
  int64_t channels = conv->extents[loops[BLOCK_CHANNELS]], line = channels * conv->extents[LOOP_G];
  int taken = block[BLOCK_GROUPS] * block[BLOCK_CHANNELS];
  if (!channels_last)
    return fits && block[BLOCK_GROUPS] == 1 && block[BLOCK_PIXELS] <= vector &&
           2 * taken >= min64(channels, 4);
  return fits && (block[BLOCK_GROUPS] == 1 || block[BLOCK_CHANNELS] >= channels) &&
         taken <= vector && 2 * taken >= gcd64(line, vector) && block[BLOCK_PIXELS] <= 4;
}

int direct_list_frames(const ConvGemm *plain, int element_bytes, Config *out_frames, int capacity) {
  enum { SIZES = 4, DEPTHS = 2 }; // Each side of a block is 1, 2, 4 or 8.
  if (plain->direction == GABBRO_CONV_BACKWARD_WEIGHT ||
      plain->extents[channel_loop(plain)] > NARROW)
    return 0;
  int loops[BLOCK_RANK], count = 0;
  find_block_loops(plain, loops);
  Merge sum = sum_of(plain);
  for (int choice = 0; choice < SIZES * SIZES * SIZES * SIZES; choice++) {
    Config frame = {.atom = "fma", .copy = COPY_LANES, .window = 1};
    int results = (int)phases_in_block(plain), depths[DEPTHS];
    for (int i = 0, rest = choice; i < BLOCK_RANK; i++, rest /= SIZES)
      results *= frame.block[i] = 1 << rest % SIZES;
    if (results > MAX_RESULTS || frame.block[BLOCK_ROWS] > 4 ||
        !is_worth_trying(plain, loops, frame.block, VECTOR_BYTES / element_bytes))
      continue;
    frame.tile[AXIS_N] = results;
    int depth_count = list_depths(&sum, MAX_PRODUCTS / results, depths, DEPTHS);
    for (int i = 0; i < depth_count && count < capacity; i++) {
      frame.tile[AXIS_K] = depths[i];
      out_frames[count++] = frame;
    }
  }
  return count;
}

static void cut_loop(ConvGemm *conv, int loop) {
  merge_append(&conv->sides[AXIS_M], loop, ceil_div(conv->extents[loop], conv->blocks[loop]));
  merge_append(&conv->sides[AXIS_N], IN_BLOCK + loop, conv->blocks[loop]);
}

bool direct_frame(ConvGemm *conv, const Config *config, GabbroError *error) {
  if (conv->direction == GABBRO_CONV_BACKWARD_WEIGHT || config->window > 1)
    return fail(error, "copy=lanes has no window, and cannot compute the filter's gradient");
  int loops[BLOCK_RANK];
  find_block_loops(conv, loops);
  for (int i = 0; i < BLOCK_RANK; i++) {
    if (config->block[i] >= 2 * (loops[i] < 0 ? 1 : conv->extents[loops[i]]))
      return fail(error, "a side of the block, %d, is twice what the result has, or more",
                  config->block[i]);
    if (loops[i] >= 0)
      conv->blocks[loops[i]] = config->block[i];
  }
  for (int i = 0; phases_in_block(conv) > 1 && i < conv->axis_count; i++)
    conv->blocks[LOOP_PHASE + i] = conv->extents[LOOP_PHASE + i];
  conv->sides[AXIS_K] = sum_of(conv);
  conv->batch.count = conv->sides[AXIS_M].count = conv->sides[AXIS_N].count = 0;
  conv->direct = true;
  for (int i = 0; i < conv->memory[2].count; i++) {
    int loop = conv->memory[2].digits[i].dimension;
    cut_loop(conv, loop);
    if (is_loop_of(loop, LOOP_PIXEL))
      cut_loop(conv, loop - LOOP_PIXEL + LOOP_PHASE);
  }
  int64_t results = merge_extent(&conv->sides[AXIS_N]), sum = merge_extent(&conv->sides[AXIS_K]);
  int depth = config->tile[AXIS_K];
  if (results != config->tile[AXIS_N] || results > MAX_RESULTS || sum % depth != 0 ||
      results * depth > MAX_PRODUCTS || sum > MAX_EXTENT / results)
    return fail(error,
                "copy=lanes needs a tile whose N is the block's %lld results, at most %d, and "
                "whose K divides the sum's %lld terms, with N x K at most %d",
                (long long)results, MAX_RESULTS, (long long)sum, MAX_PRODUCTS);
  return true;
}

// How many values of each loop a lane has in one step.
static void find_spans(const ConvGemm *conv, int depth, int64_t out_spans[LOOP_COUNT]) {
  const Merge *sum = &conv->sides[AXIS_K];
  for (int loop = 0; loop < LOOP_COUNT; loop++)
    out_spans[loop] = conv->blocks[loop];
  for (int64_t i = sum->count - 1, rest = depth; i >= 0; i--) {
    out_spans[sum->digits[i].dimension] = min64(rest, sum->digits[i].extent);
    rest = ceil_div(rest, sum->digits[i].extent);
  }
}

// The elements of one dimension that a lane touches, and the distance to the next lane's.
typedef struct {
  int64_t touched, own;
} Reach;

static Reach reach_of(const ConvGemm *conv, int which, int loop, const int64_t *spans) {
  if (loop < LOOP_PIXEL)
    return (Reach){spans[loop], spans[loop]};
  int i = (loop - LOOP_PIXEL) % GABBRO_CONV_MAX_RANK;
  const ConvAxis *axis = &conv->axes[i];
  int64_t pixels = spans[LOOP_PIXEL + i], taps = spans[LOOP_TAP + i],
          phases = spans[LOOP_PHASE + i];
  if (which > 0) {
    int64_t touched = which == 1 ? min64(taps * phases, axis->taps) : pixels * phases;
    return (Reach){touched, which == 1 || phases == conv->extents[LOOP_PHASE + i] ? touched : 1};
  }
  int64_t own = pixels * (conv->direction == GABBRO_CONV_FORWARD ? axis->stride : 1);
  int64_t whole = own - own / pixels + (taps - 1) * axis->dilation + 1;
  // Phases share nothing if the step decides which of them have its taps.
  return (Reach){taps < conv->extents[LOOP_TAP + i] && phases > 1 ? pixels * taps * phases
                                                                  : min64(pixels * taps, whole),
                 own};
}

// It estimates what lib/view/cover.h would find, which would take too long for every frame.
LaneTraffic direct_traffic(const ConvGemm *conv, int which, int depth, int element_bytes,
                           bool aligned) {
  const Merge *memory = &conv->memory[which], *items = &conv->sides[AXIS_M];
  int64_t spans[LOOP_COUNT], lines = 1, run = 1, unit = 1, stride = 1, lane_stride = 0, halo = 0;
  find_spans(conv, depth, spans);
  bool contiguous = true;
  for (int i = memory->count - 1; i >= 0; i--) {
    int loop = memory->digits[i].dimension;
    int64_t extent = memory->digits[i].extent;
    Reach reach = reach_of(conv, which, loop, spans);
    if (items->count > 0 && loop == items->digits[items->count - 1].dimension)
      lane_stride = stride * reach.own;
    stride *= extent;
    if (!contiguous) {
      lines *= reach.touched;
      continue;
    }
    bool is_masked = is_loop_of(loop, LOOP_PIXEL) || extent % reach.own != 0;
    int64_t inside = min64(reach.own, reach.touched);
    halo = reach.touched - inside;
    unit = run * (is_masked || aligned ? gcd64(reach.own, extent) : inside);
    run *= inside;
    contiguous = reach.touched == extent && halo == 0;
  }
  int64_t length = min64(unit & -unit, VECTOR_BYTES / element_bytes);
  int64_t loads = lines * (ceil_div(run, length) + halo);
  int64_t words = lines * (ceil_div(run, length) * ceil_div(length * element_bytes, 4) + halo);
  return (LaneTraffic){(int)loads, (int)words, (int)(lines * (run + halo)),
                       (int)min64(lane_stride * element_bytes, CACHE_LINE_BYTES)};
}
