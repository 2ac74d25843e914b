target_sources(gabbro PRIVATE checker.c command.c contest.c report.c stopwatch.c)
