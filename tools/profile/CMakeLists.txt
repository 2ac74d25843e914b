add_library(gabbro_checker STATIC checker.c)
target_link_libraries(gabbro_checker PUBLIC gabbro_verify)

target_sources(gabbro PRIVATE command.c contest.c report.c stopwatch.c)
target_link_libraries(gabbro PRIVATE gabbro_checker)
