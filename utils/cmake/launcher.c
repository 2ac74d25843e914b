// The `gabbro` of a static build. The tool itself is in libgabbro.so.
int gabbro_tool_main(int argc, char **argv);

int main(int argc, char **argv) { return gabbro_tool_main(argc, argv); }
