// The CUDA back end against mock_cuda.c, which GABBRO_CUDA_LIBRARY must name.
#include "base/util.h"
#include "gabbro/runtime.h"
#include "runtime/cuda/api.h"
#include "runtime/library.h"
#include "test/runtime/cuda/mock_cuda.h"
#include "test/unit.h"

enum { A, C, M, VALUE_COUNT };

static MockCuda *mock;
static char *ptx, *manifest;
static _Alignas(256) char buffers[2][1 << 16]; // The mock takes any memory for its own.
static const GabbroValue values[VALUE_COUNT] = {{buffers[A]}, {buffers[C]}, {.scalar = 129}};

// The first `from` in a text is changed to `to`.
typedef struct {
  const char *from, *to;
} Edit;
static const Edit unchanged = {"", ""};

// Hands over exactly `size` bytes, so that a sanitizer sees a read past them.
static bool load_text(GabbroDevice *device, const char *text, size_t size, Edit plan_edit,
                      GabbroModule **out_module, GabbroError *error) {
  char *json = replace_first(manifest, plan_edit.from, plan_edit.to),
       *code = malloc(max64(size, 1));
  assert_non_null(code);
  memcpy(code, text, size);
  GabbroPlan *plan = NULL;
  bool ok = gabbro_plan_from_json(json, strlen(json), &plan, error) &&
            gabbro_module_load(device, code, size, plan, out_module, error);
  gabbro_plan_destroy(plan);
  free(code);
  free(json);
  return ok;
}

static bool load(GabbroDevice *device, Edit code_edit, Edit plan_edit, GabbroModule **out_module,
                 GabbroError *error) {
  char *text = replace_first(ptx, code_edit.from, code_edit.to);
  bool ok = load_text(device, text, strlen(text), plan_edit, out_module, error);
  free(text);
  return ok;
}

static bool load_and_launch(GabbroDevice *device, Edit code_edit, Edit plan_edit,
                            GabbroError *error) {
  GabbroModule *module = NULL;
  bool ok = load(device, code_edit, plan_edit, &module, error) &&
            gabbro_module_launch(module, values, VALUE_COUNT, NULL, error);
  gabbro_module_unload(module);
  return ok;
}

static int open_hopper(void **state) {
  setenv("MOCK_CUDA_DEVICES", "80,90", 1);
  *mock->log = '\0';
  assert_ok(gabbro_device_open("cuda:1", (GabbroDevice **)state, &error));
  return 0;
}

static int close_and_find_nothing_left(void **state) {
  gabbro_device_close(*state);
  assert_int_equal(mock->objects, 0);
  assert_int_equal(mock->depth, 0);
  return 0;
}

static void assert_logged(const char *text) {
  if (!strstr(mock->log, text))
    fail_msg("no \"%s\" in:\n%s", text, mock->log);
}

static void a_launch_passes_what_the_plan_says(void **state) {
  assert_ok(load_and_launch(*state, unchanged, unchanged, &error));
  char expected[1024];
  void *a = buffers[A], *c = buffers[C];
  snprintf(expected, sizeof expected,
           "default: fill 256 x 0x3f800000\n"
           "default: product<4, 384, 200000> cluster=2x1x1 early=1 %p %p 129"
           " {%p type 6 swizzle 3 64/72 128/129*144} {%p type 7 swizzle 0 4/16 8/8*64 1/2*512}\n"
           "default: product_end<5, 32, 0> 129 %p\n",
           a, c, a, c, c);
  assert_string_equal(mock->log, expected);
}

static void each_type_and_swizzle_is_encoded(void **state) {
  static const char *const cases[][3] = {
      {"\"f16\"", "\"bf16\"", "type 9 swizzle 3"},
      {"\"f32\"", "\"i32\"", "type 3 swizzle 0"},
      {"\"f32\", \"shape\": [2, 8, 16]", "\"i32\", \"shape\": [256]", "fill 256 x 0x1\n"},
      {"\"f16\", \"shape\": [", "\"i8\", \"shape\": [2, ", "type 0 swizzle 3"},
      {"[4, 8, 1]", "[4, 8, 1], \"swizzle_bytes\": 32", "type 7 swizzle 1"},
      {"[4, 8, 1]", "[4, 8, 1], \"swizzle_bytes\": 64", "type 7 swizzle 2"},
      {"\"cluster\": 2, ", "", "200000> early=1 0x"},
      {"true", "false", "200000> cluster=2x1x1 0x"},
      {"200000", "231424", "product<4, 384, 231424>"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    *mock->log = '\0';
    assert_ok(load_and_launch(*state, unchanged, (Edit){cases[i][0], cases[i][1]}, &error));
    assert_logged(cases[i][2]);
  }
}

static void the_manifest_is_written_as_it_was_read(void **state) {
  (void)state;
  GabbroPlan *plan = NULL;
  char *json = NULL, *lax = replace_first(manifest, ", \"alignment\": 16", "");
  assert_ok(gabbro_plan_from_json(lax, strlen(lax), &plan, &error));
  assert_ok(gabbro_plan_to_json(plan, &json, &error));
  assert_string_equal(json, manifest); // The tensor map has raised the alignment again.
  gabbro_plan_destroy(plan);
  free(json);
  free(lax);
}

static void a_bad_plan_is_refused_before_any_work(void **state) {
  static const char *const cases[][3] = {
      {"sm_90a", "sm_80", "a tensor map needs sm_90 or later, not sm_80"},
      {"sm_90a", "gfx942", "a tensor map needs sm_90 or later, not gfx942"},
      {"\"cluster\": 2", "\"cluster\": 4", "factor 2 is not a multiple of the cluster, 4"},
      {"\"cluster\": 2", "\"cluster\": 9", "cluster 9 is not from 1 to 8"},
      {"true", "1", "'starts_early' must be true or false"},
      {"{\"argument\": 0", "{\"argument\": 2", "tensor map 0: argument 2 is not a buffer"},
      {"[144]", "[]", "'stride_bytes' one shorter"},
      {"[144]", "[136]", "stride of 136 bytes is not a multiple of 16"},
      {"[144]", "[160]", "reaches past the 43200 bytes of 'a'"},
      {"[144]", "[1099511627776]", "the stride is 2^40 bytes or more"},
      {"[16, 8, 2]", "[16, 8, 3]", "tensor map 1: it reaches past the 1024 bytes of 'c'"},
      {"[16, 8, 2]", "[16, 0, 2]", "dimension 1: size 0 is not positive"},
      {"[16, 8, 2]", "[4294967297, 8, 2]", "the extent is more than 2^32"},
      {"[64, 128]", "[64, 257]", "box 257 is not from 1 to 256"},
      {"[64, 128]", "[60, 128]", "120 bytes, which is not a multiple of 16"},
      {"[64, 128]", "[72, 128]", "144 bytes, more than the swizzle's 128"},
      {"\"swizzle_bytes\": 128", "\"swizzle_bytes\": 96", "is not 0, 32, 64 or 128"},
      {"200000", "231425",
       "1024 static and 231425 dynamic bytes of shared memory, but the device allows 232448"},
      {"384", "640", "block is 640 but the kernel allows at most 512"},
      {"\"product\"", "\"produc\"", "the PTX has no kernel 'produc'"},
      {"[2, 1]", "[2]", "1 arguments and 0 tensor maps but the kernel takes 2 parameters"},
      {"[2, 1]", "[1, 2]", "parameter 0 has 4 bytes but the plan passes 8, for c"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++)
    assert_refused(load_and_launch(*state, unchanged, (Edit){cases[i][0], cases[i][1]}, &error),
                   cases[i][2]);
  assert_string_equal(mock->log, "");
}

static void bad_ptx_is_refused(void **state) {
  static const char *const cases[][3] = {
      {"", "\177ELF", "the plan is for sm_90a but the code object is not PTX text"},
      {".target sm_90a", ".target sm_90", "the PTX is for 'sm_90'"},
      {"[128]", "[64]", "parameter 3 has 64 bytes but the plan passes 128, for a tensor map"},
      {".visible .entry product(", "// .entry product(", "no kernel 'product'"},
      {"ret;", "nonsense;", "CUDA_ERROR_INVALID_PTX (218): line 9; error: nonsense"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++)
    assert_refused(load_and_launch(*state, (Edit){cases[i][0], cases[i][1]}, unchanged, &error),
                   cases[i][2]);
  assert_ok(load_and_launch(*state, (Edit){"product(\n", "product(/* ) .param */\r\n"}, unchanged,
                            &error));

  size_t last_signature = strrchr(ptx, '(') - ptx;
  GabbroModule *module = NULL;
  for (size_t size = 0; size < last_signature; size++)
    assert_false(load_text(*state, ptx, size, unchanged, &module, NULL));
}

static void a_misaligned_buffer_is_refused(void **state) {
  GabbroModule *module = NULL;
  assert_ok(load(*state, unchanged, unchanged, &module, &error));
  const GabbroValue shifted[] = {{buffers[A] + 8}, values[C], values[M]};
  assert_refused(gabbro_module_launch(module, shifted, VALUE_COUNT, NULL, &error),
                 "'a' must be aligned to 16 bytes");
  assert_string_equal(mock->log, "");
  gabbro_module_unload(module);
}

// The mock refuses a wait, an allocation or another stream's work during a capture.
static void a_caller_with_its_own_context_may_capture(void **state) {
  const CudaApi *cuda = cuda_api();
  GabbroModule *module = NULL;
  assert_ok(load(*state, unchanged, unchanged, &module, &error));
  int handle = 0;
  CudaContext own = NULL, current = NULL;
  CudaStream stream = NULL;
  CudaGraph graph = NULL;
  assert_false(cuda->cuDeviceGet(&handle, 0) || cuda->cuDevicePrimaryCtxRetain(&own, handle) ||
               cuda->cuCtxPushCurrent_v2(own) ||
               cuda->cuStreamCreate(&stream, CUDA_STREAM_NON_BLOCKING) ||
               cuda->cuStreamBeginCapture_v2(stream, CUDA_CAPTURE_THREAD_LOCAL));
  assert_ok(gabbro_module_launch(module, values, VALUE_COUNT, stream, &error));
  assert_logged("captured: fill 256 x 0x3f800000\ncaptured: product<");
  assert_false(cuda->cuStreamEndCapture(stream, &graph) || cuda->cuGraphDestroy(graph) ||
               cuda->cuStreamDestroy_v2(stream) || cuda->cuCtxPopCurrent_v2(&current) ||
               cuda->cuDevicePrimaryCtxRelease_v2(handle));
  assert_ptr_equal(current, own);
  gabbro_module_unload(module);
}

static void a_timer_captures_once_and_replays(void **state) {
  GabbroModule *module = NULL;
  GabbroTimer *timer = NULL;
  assert_ok(load(*state, unchanged, unchanged, &module, &error));
  GabbroValue sets[] = {values[A], values[C], {.scalar = 7}, values[A], values[C], {.scalar = 301}};
  assert_refused(gabbro_timer_create(module, sets, VALUE_COUNT, 2, 3, &timer, &error),
                 "set 1: argument 'm' is 301");
  assert_refused(gabbro_timer_create(module, sets, VALUE_COUNT, 1, 0, &timer, &error),
                 "from 1 to 100000");
  sets[VALUE_COUNT + M].scalar = 8;
  assert_ok(gabbro_timer_create(module, sets, VALUE_COUNT, 2, 3, &timer, &error));
  assert_true(gabbro_timer_uses_graph(timer));
  const char *heading = "captured: product_end<5, 32, 0> ";
  char order[8] = "";
  const char *at = mock->log;
  for (int i = 0; i < COUNT_OF(order) - 1 && (at = strstr(at + 1, heading)); i++)
    order[i] = at[strlen(heading)];
  assert_string_equal(order, "787");
  for (int i = 0; i < 2; i++) {
    double seconds = 0;
    *mock->log = '\0';
    assert_ok(gabbro_timer_run(timer, &seconds, &error));
    assert_true(seconds == 0.006);
    assert_string_equal(mock->log, "own: graph\n");
  }
  gabbro_timer_destroy(timer);
  gabbro_module_unload(module);
}

static bool use_memory(GabbroDevice *device, void **buffer, GabbroError *error) {
  char text[4] = "";
  return gabbro_device_allocate(device, 4, buffer, error) &&
         gabbro_device_write(device, *buffer, "abc", 4, error) &&
         gabbro_device_fill(device, *buffer, 'x', 2, error) &&
         gabbro_device_read(device, text, *buffer, 4, error) && strcmp(text, "xxc") == 0 &&
         gabbro_device_free(device, *buffer, error);
}

static bool use_everything(GabbroError *error) {
  const Edit halves = {"\"input\", ", "\"output\", \"prefill\": 2, "};
  GabbroDevice *device = NULL;
  GabbroModule *module = NULL;
  GabbroTimer *timer = NULL;
  void *buffer = NULL;
  double seconds;
  bool ok = gabbro_device_open("cuda:1", &device, error) &&
            load_and_launch(device, unchanged, halves, error) &&
            load(device, unchanged, unchanged, &module, error) &&
            gabbro_timer_create(module, values, VALUE_COUNT, 1, 1, &timer, error) &&
            gabbro_timer_run(timer, &seconds, error) && use_memory(device, &buffer, error);
  unsetenv("MOCK_CUDA_FAIL");
  if (!ok && buffer)
    gabbro_device_free(device, buffer, NULL);
  gabbro_timer_destroy(timer);
  gabbro_module_unload(module);
  gabbro_device_close(device);
  return ok;
}

static void each_failing_call_is_named_and_leaves_nothing(void **state) {
  (void)state;
#define X(name, ...) #name,
  static const char *const functions[] = {CUDA_FUNCTIONS(X)};
#undef X
  static const char *const infallible[] = {"Error", "Destroy", "Unload", "Release", "Pop"};
  for (int i = 0; i < COUNT_OF(functions); i++) {
    bool can_fail = true;
    for (int j = 0; j < COUNT_OF(infallible); j++)
      can_fail &= !strstr(functions[i], infallible[j]);
    if (!can_fail)
      continue;
    char message[128];
    snprintf(message, sizeof message, "%s failed with CUDA_ERROR_UNKNOWN (999)", functions[i]);
    setenv("MOCK_CUDA_FAIL", functions[i], 1);
    assert_refused(use_everything(&error), message);
    assert_int_equal(mock->objects, 1); // The fixture's context.
    assert_int_equal(mock->depth, 0);
  }
  assert_ok(use_everything(&error));
}

static void the_first_gpu_that_runs_the_code_is_chosen(void **state) {
  (void)state;
  static const char *const cases[][3] = {
      {"75,80", "sm_80", "cuda:1"},
      {"90,80", "sm_80", "cuda:0"},
      {"100,89,90", "sm_90a", "cuda:2"},
      {"90", "gfx942", "emu"},
  };
  GabbroDevice *device = NULL;
  for (int i = 0; i < COUNT_OF(cases); i++) {
    setenv("MOCK_CUDA_DEVICES", cases[i][0], 1);
    assert_ok(gabbro_device_open_for(cases[i][1], &device, &error));
    assert_string_equal(gabbro_device_info(device)->id, cases[i][2]);
    gabbro_device_close(device);
  }
  setenv("MOCK_CUDA_DEVICES", "86", 1);
  assert_refused(gabbro_device_open_for("sm_90a", &device, &error),
                 "cuda:0 (Mock GPU 0) is a sm_86 and cannot run code for sm_90a");
  setenv("MOCK_CUDA_DEVICES", "", 1);
  assert_refused(
      gabbro_device_open_for("sm_90a", &device, &error),
      "no attached GPU runs sm_90a, and the emulator runs no PTX: cuda: CUDA finds no GPU");
  assert_ok(gabbro_device_open("emu", &device, &error));
  assert_refused(load_and_launch(device, unchanged, unchanged, &error), "the emulator runs no PTX");
  gabbro_device_close(device);
}

int main(void) {
  Library library;
  assert_ok(library_open(getenv("GABBRO_CUDA_LIBRARY"), 0, &library, &error));
  mock = library_require(&library, "mock_cuda");
  assert_ok(library_check(&library, &error));
  ptx = read_test_file(KERNELS_CODE, NULL);
  manifest = read_test_file(KERNELS_MANIFEST, NULL);
#define gpu_test(test)                                                                             \
  cmocka_unit_test_setup_teardown(test, open_hopper, close_and_find_nothing_left)
  const struct CMUnitTest tests[] = {
      gpu_test(a_launch_passes_what_the_plan_says),
      gpu_test(each_type_and_swizzle_is_encoded),
      gpu_test(the_manifest_is_written_as_it_was_read),
      gpu_test(a_bad_plan_is_refused_before_any_work),
      gpu_test(bad_ptx_is_refused),
      gpu_test(a_misaligned_buffer_is_refused),
      gpu_test(a_caller_with_its_own_context_may_capture),
      gpu_test(a_timer_captures_once_and_replays),
      gpu_test(each_failing_call_is_named_and_leaves_nothing),
      gpu_test(the_first_gpu_that_runs_the_code_is_chosen),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
