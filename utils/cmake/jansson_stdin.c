// Stands for `stdin` in the static jansson, which reads it only to name the source of an error.
void *jansson_stdin;
