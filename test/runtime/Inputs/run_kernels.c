// Usage: run_kernels kernels.hsaco kernels.json. Runs the kernels with the public runtime alone.
#include <gabbro/runtime.h>

#include <stdio.h>

static size_t read_file(const char *path, char *data, size_t capacity) {
  FILE *file = fopen(path, "rb");
  size_t size = fread(data, 1, capacity, file);
  fclose(file);
  return size;
}

int main(int argc, char **argv) {
  static char code[1 << 16], json[1 << 16];
  size_t code_size = read_file(argv[argc - 2], code, sizeof code);
  size_t json_size = read_file(argv[argc - 1], json, sizeof json);
  int data[] = {1, 2, 3};
  GabbroValue values[] = {[5].scalar = 2, [6].scalar = 3};
  GabbroError error;
  GabbroPlan *plan = NULL;
  GabbroDevice *device = NULL;
  GabbroModule *module = NULL;
  bool ok = gabbro_plan_from_json(json, json_size, &plan, &error) &&
            gabbro_device_open_for(gabbro_plan_arch(plan), &device, &error) &&
            gabbro_module_load(device, code, code_size, plan, &module, &error);
  for (int i = 0; ok && i < 5; i++)
    ok = gabbro_device_allocate(device, sizeof data, &values[i].pointer, &error);
  if (!ok || !gabbro_device_write(device, values[0].pointer, data, sizeof data, &error) ||
      !gabbro_module_launch(module, values, 7, NULL, &error) ||
      !gabbro_device_read(device, data, values[2].pointer, sizeof data, &error)) {
    puts(error.message);
    return 1;
  }
  printf("%s: %d %d %d\n", gabbro_device_info(device)->id, data[0], data[1], data[2]);
  gabbro_module_unload(module);
  gabbro_device_close(device);
  gabbro_plan_destroy(plan);
  return 0;
}
