#include "graph.h"

int main(void) { return client_main(); }
