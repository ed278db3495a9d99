#!/bin/sh
# Runs the serial and the GPU build, or the one that is named. Then `genacc verify --read FOLDER` compares the results.
set -eu
cd "$(dirname "$0")"
stage=$PWD
export LD_LIBRARY_PATH="$stage/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

# Each run gets a fresh copy of its build to write in.
run() {
    results=$stage/results/$1
    rm -rf "$results"
    mkdir -p "$results"
    cp -Rp "$stage/$1" "$results/files"
    status=0
    started=$(date +%s%N)
    (cd "$results/files" && ACC_DEVICE_TYPE=$2 OMP_TARGET_OFFLOAD=mandatory GENACC_REPORT=$results/report \
        timeout --foreground --kill-after=5 "$(cat "$stage/timeout")" sh "$stage/command") \
        </dev/null >"$results/stdout" 2>"$results/stderr" || status=$?
    echo "$status $(($(date +%s%N) - started))" >"$results/status"
}

[ "${1-}" = gpu ] || run serial host
if [ "${1-}" != serial ]; then
    # The first run also compiles the kernels for this card.
    run gpu nvidia
    [ "$status" -eq 124 ] || run gpu nvidia
    nvidia-smi --query-gpu=name --format=csv,noheader >"$results/card" 2>/dev/null || true
fi
