#include "passes/graph/conv_frames.h"

#include "base/error.h"
#include "base/util.h"

enum { MAX_WINDOW = 64, MAX_WINDOW_BYTES = 640, PADDED_BLOCK = 4, MAX_PAIRED = 64 };

static int last_loop(const Merge *merge) {
  return merge->count > 0 ? merge->digits[merge->count - 1].dimension : -1;
}

static bool sums_pixels(const ConvGemm *conv) {
  return conv->direction == GABBRO_CONV_BACKWARD_WEIGHT;
}

// The factor that the taps slide over, the side that counts the taps, and the one of the pixels.
static int image_of(const ConvGemm *conv) { return sums_pixels(conv); }
static int tap_side(const ConvGemm *conv) { return sums_pixels(conv) ? AXIS_N : AXIS_K; }
static int pixel_side(const ConvGemm *conv) { return sums_pixels(conv) ? AXIS_K : AXIS_M; }

// The loop over the pixels that lie side by side in the image; -1 unless its channels come first.
static int row_loop(const ConvGemm *conv) {
  int loop = last_loop(&conv->memory[image_of(conv)]);
  return is_loop_of(loop, LOOP_PIXEL) && conv->extents[loop] > 1 ? loop : -1;
}

static int tap_count(const Merge *side) {
  int count = 0;
  while (count < side->count && is_loop_of(side->digits[count].dimension, LOOP_TAP))
    count++;
  return count;
}

static Merge digits_between(const Merge *merge, int first, int end) {
  Merge part = {0};
  for (int i = first; i < end; i++)
    part.digits[part.count++] = merge->digits[i];
  return part;
}

// The window that starts at one of the taps' digits. It takes in the channels if they come last.
static Merge window_from(const ConvGemm *conv, int first) {
  const Merge *side = &conv->sides[tap_side(conv)];
  return digits_between(side, first, row_loop(conv) >= 0 ? tap_count(side) : side->count);
}

static Config frame_of(int window, int groups, int pixels) {
  return (Config){.window = window, .block = {groups, 1, 1, pixels}};
}

static int list_channels_first(const ConvGemm *conv, int loop, int bytes, Config *frames) {
  int count = 0, side = tap_side(conv);
  int whole = (int)gcd64(conv->extents[loop], VECTOR_BYTES / bytes);
  const ConvAxis *axis = &conv->axes[loop - LOOP_PIXEL];
  int taps = tap_count(&conv->sides[side]);
  for (int pixels = whole; pixels <= max_int(whole, sums_pixels(conv) ? 1 : PADDED_BLOCK);
       pixels *= 2) {
    if (taps == 0 && pixels > 1 && (axis->stride > 1 || axis->padding > 0))
      frames[count++] = frame_of(1, 1, pixels);
    for (int first = taps - 1; first >= 0; first--) {
      Merge digits = window_from(conv, first);
      int64_t window = merge_extent(&digits);
      int64_t longest = side == AXIS_K ? MAX_WINDOW_BYTES / bytes : 256;
      int64_t rest = merge_extent(&conv->sides[side]) / window,
              least = side == AXIS_K ? 16 / bytes : 16;
      for (int inner = (int)least; window <= MAX_WINDOW && window * inner <= longest &&
                                   inner <= 8 * least && (inner <= 4 * least || inner < 2 * rest);
           inner *= 2) {
        frames[count] = frame_of((int)window, 1, pixels);
        frames[count++].tile[side] = (int)window * inner;
      }
    }
  }
  return count;
}

static int list_few_channels(const ConvGemm *conv, int bytes, Config *frames) {
  const Merge *sum = &conv->sides[AXIS_K];
  int taps = tap_count(sum), count = 0;
  if (taps == 0 || taps == sum->count || sum->digits[taps].extent * bytes % VECTOR_BYTES == 0)
    return 0;
  Merge digits = window_from(conv, taps - 1);
  int64_t window = merge_extent(&digits);
  for (int depth = 32 / bytes; depth * bytes <= CACHE_LINE_BYTES && count < 2; depth *= 2) {
    if (depth < window)
      continue;
    frames[count] = frame_of((int)window, 1, 1);
    frames[count++].tile[AXIS_K] = depth;
  }
  return count;
}

int conv_list_frames(const ConvGemm *plain, int element_bytes, Config out_frames[MAX_FRAMES]) {
  int count = 0;
  out_frames[count++] = frame_of(1, 1, 1);
  int64_t channels = max64(plain->extents[LOOP_K], plain->extents[LOOP_C]);
  int row = row_loop(plain);
  if (row >= 0)
    count += list_channels_first(plain, row, element_bytes, out_frames + count);
  else if (!sums_pixels(plain))
    count += list_few_channels(plain, element_bytes, out_frames + count);
  for (int groups = 2; sums_pixels(plain) && row_loop(plain) < 0 &&
                       groups < 2 * plain->extents[LOOP_G] && groups * channels <= MAX_PAIRED;
       groups *= 2)
    if (4 * groups * channels >= MAX_PAIRED || groups >= plain->extents[LOOP_G])
      out_frames[count++] = frame_of(1, groups, 1);
  for (int i = 1; i < count; i++)
    out_frames[i].copy = out_frames[i].block[BLOCK_GROUPS] == 1 ? COPY_REGISTERS : COPY_UNSET;
  return count + direct_list_frames(plain, element_bytes, out_frames + count, MAX_FRAMES - count);
}

static void insert_digit(Merge *merge, int at, int dimension, int64_t extent) {
  Merge rest = digits_between(merge, at, merge->count);
  merge->count = at;
  merge_append(merge, dimension, extent);
  for (int i = 0; i < rest.count; i++)
    merge->digits[merge->count++] = rest.digits[i];
}

static bool pair_groups(ConvGemm *conv, int groups, GabbroError *error) {
  if (!sums_pixels(conv) || conv->extents[LOOP_G] == 1)
    return fail(error, "a block of groups needs copy=lanes, or the filter's gradient of a "
                       "convolution with groups");
  conv->blocks[LOOP_G] = groups;
  conv->batch.count = 0;
  merge_append(&conv->batch, LOOP_G, ceil_div(conv->extents[LOOP_G], groups));
  insert_digit(&conv->sides[AXIS_M], 0, IN_BLOCK + LOOP_G, groups);
  insert_digit(&conv->sides[AXIS_N], tap_count(&conv->sides[AXIS_N]), B_IN_GROUPS, groups);
  return true;
}

// Rows are padded to whole blocks, which only M can be: its extra sums are not stored.
static bool block_pixels(ConvGemm *conv, int pixels, GabbroError *error) {
  Merge *side = &conv->sides[pixel_side(conv)];
  int loop = row_loop(conv);
  if (loop < 0 || last_loop(side) != loop || !is_power_of_two(pixels) || pixels > VECTOR_BYTES ||
      (sums_pixels(conv) && conv->extents[loop] % pixels != 0))
    return fail(error,
                "a block of pixels needs channels that come first, and is a power of two up to %d "
                "that, for the filter's gradient, divides a row",
                VECTOR_BYTES);
  side->digits[side->count - 1].extent = round_up(conv->extents[loop], pixels);
  return true;
}

static bool open_window(ConvGemm *conv, const Config *config, GabbroError *error) {
  int side = conv->window_side = tap_side(conv), window = config->window;
  Merge *digits = &conv->sides[side];
  int taps = tap_count(digits), first = taps;
  while (merge_extent(&conv->window) != window && first > 0)
    conv->window = window_from(conv, --first);
  bool channels_first = row_loop(conv) >= 0;
  if (merge_extent(&conv->window) != window || window > MAX_WINDOW ||
      (!channels_first && sums_pixels(conv)))
    return fail(error,
                "window=%d is not the taps of the last few axes, times the channels if those come "
                "last, or it is over %d",
                window, MAX_WINDOW);
  conv->window_padded = channels_first ? window : 2 << log2_of(window - 1);
  conv->window_inner = channels_first ? config->tile[side] / window : 1;
  if (config->tile[side] % conv->window_padded != 0 ||
      !is_power_of_two(config->tile[side] / conv->window_padded))
    return fail(error, "window=%d needs a tile whose %s is %lld times a power of two", window,
                side == AXIS_K ? "K" : "N", (long long)conv->window_padded);
  // The other taps lie within the channels, as they do in a filter whose channels come first.
  Merge outer = digits_between(digits, 0, first);
  *digits = channels_first ? digits_between(digits, taps, digits->count) : (Merge){0};
  for (int i = 0; i < outer.count; i++)
    digits->digits[digits->count++] = outer.digits[i];
  return true;
}

bool conv_frame(ConvGemm *conv, const Config *config, GabbroError *error) {
  if (config->copy == COPY_LANES)
    return direct_frame(conv, config, error);
  const int *block = config->block;
  bool has_windows = config->window > 1 || block[BLOCK_PIXELS] > 1;
  if (block[BLOCK_CHANNELS] > 1 || block[BLOCK_ROWS] > 1)
    return fail(error, "a block of channels or of rows needs copy=lanes");
  if (has_windows && (config->copy != COPY_REGISTERS || block[BLOCK_GROUPS] > 1))
    return fail(error,
                "a window or a block of pixels needs copy=registers, and no block of groups");
  return (block[BLOCK_GROUPS] <= 1 || pair_groups(conv, block[BLOCK_GROUPS], error)) &&
         (block[BLOCK_PIXELS] <= 1 || block_pixels(conv, block[BLOCK_PIXELS], error)) &&
         (config->window <= 1 || open_window(conv, config, error));
}

Windows conv_windows(const ConvGemm *conv, int which, const Config *config, int element_bytes) {
  bool is_image = which == image_of(conv), has_taps = is_image || !sums_pixels(conv);
  if (conv->direct || !has_taps ||
      (config->window <= 1 && (!is_image || config->block[BLOCK_PIXELS] <= 1)))
    return (Windows){0};
  if (row_loop(conv) < 0)
    return is_image ? (Windows){{1, 1}, 1, config->tile[AXIS_K], DIM_K} : (Windows){0};
  Windows windows = {{1, 1},
                     (int)conv->window_inner,
                     is_image ? config->block[BLOCK_PIXELS] : VECTOR_BYTES / element_bytes,
                     !is_image           ? -1
                     : sums_pixels(conv) ? DIM_K
                                         : DIM_ROWS};
  windows.taps[sums_pixels(conv) ? DIM_ROWS : DIM_K] = config->window;
  windows.moves =
      is_image && (sums_pixels(conv) || is_loop_of(last_loop(&conv->sides[AXIS_K]), LOOP_TAP));
  return windows;
}
