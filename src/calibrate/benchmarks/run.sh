#!/bin/sh
# Runs the benchmarks on an otherwise idle node. Then `genacc calibrate --read FOLDER` fits a machine file.
set -eu
cd "$(dirname "$0")"
export LD_LIBRARY_PATH="$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" ACC_DEVICE_TYPE=nvidia OMP_TARGET_OFFLOAD=mandatory

rm -f results.txt
./host >partial.txt
# The first start also compiles its kernel, and fails if there is no GPU.
if [ -x start ] && ./start 2>/dev/null; then
    for trial in 1 2 3 4 5; do
        started=$(date +%s%N)
        ./start
        echo "runtime.start.$trial $(($(date +%s%N) - started))e-9"
    done >>partial.txt
    ./device >>partial.txt
fi
mv partial.txt results.txt
