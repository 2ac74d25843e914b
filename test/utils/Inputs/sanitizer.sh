#!/bin/sh
# Stands in for compute-sanitizer: runs the program, and reports one race.
tool=$2
while [ "${1#--}" != "$1" ]; do shift 2; done
"$@"
if [ "$tool" = memcheck ]; then
  echo "========= ERROR SUMMARY: 0 errors"
else
  echo "========= RACECHECK SUMMARY: 1 hazard displayed"
fi
