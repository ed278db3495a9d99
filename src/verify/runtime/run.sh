#!/bin/sh
# Runs the serial and the GPU build, or the one that is named. Then `genacc verify --read FOLDER` compares the results.
# `run.sh rounding` runs them again rounding up and down, which shows the numbers that are mere rounding noise.
set -eu
cd -P "$(dirname "$0")"
stage=$PWD
export LD_LIBRARY_PATH="$stage/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export ASAN_OPTIONS="verify_asan_link_order=0:${ASAN_OPTIONS-}"
# LD_PRELOAD cannot hold a path with a blank.
watch=/proc/$$/cwd/lib/libgenacc-watch.so

# Names the files that a run wrote, and keeps a copy of those that lie outside its folder.
list_written() (
    cd "$results/files"
    find . -type f -cnewer ../started -print0
    sed -n 's/^wrote //p' ../report | sort -u | while IFS= read -r name; do
        [ -n "$(find "$name" -type f -cnewer ../started 2>/dev/null)" ] || continue
        case $name in /*) cp --parents "$name" ../outside ;; esac
        printf '%s\0' "$name"
    done
)

# run BUILD DEVICE [ROUNDING]. Each run gets a fresh copy of its build to write in.
run() {
    results=$stage/results/$1${3:+-$3}
    rm -rf "$results" "$results-up" "$results-down"
    mkdir -p "$results/outside"
    cp -Rp "$stage/$1" "$results/files"
    touch "$results/report" "$results/started"
    # File times move in steps.
    until touch "$results/written" && [ -n "$(find "$results/written" -newer "$results/started")" ]; do sleep 0.01; done
    status=0
    started=$(date +%s%N)
    (cd "$results/files" && ACC_DEVICE_TYPE=$2 OMP_TARGET_OFFLOAD=mandatory GENACC_REPORT=$results/report \
        timeout --foreground --kill-after=5 "$(cat "$stage/timeout")" \
        env GENACC_ROUNDING="${3-}" LD_PRELOAD="$watch ${LD_PRELOAD-}" sh "$stage/command") \
        <"$stage/input" >"$results/stdout" 2>"$results/stderr" || status=$?
    took=$(($(date +%s%N) - started))
    list_written >"$results/written"
    echo "$status $took" >"$results/status"
}

run_rounding() {
    for rounding in up down; do
        [ ! -e results/serial ] || run serial host $rounding
        [ ! -e results/gpu ] || run gpu nvidia $rounding
    done
}

run_gpu() {
    # The first run also compiles the kernels for this card.
    run gpu nvidia
    [ "$status" -eq 124 ] || run gpu nvidia
    nvidia-smi --query-gpu=name --format=csv,noheader >"$results/card" 2>/dev/null || true
}

checksum() (
    cd "$results/files"
    sort -z ../written | xargs -0 cat ../stdout ../stderr | cksum
)

case ${1-} in
serial) run serial host ;;
gpu) run_gpu ;;
rounding) run_rounding ;;
*)
    run serial host
    expected=$(checksum) serial_seconds=$((took / 1000000000))
    run_gpu
    # For a short program, this spares a second trip to the node.
    if [ "$status" -eq 0 ] && [ "$serial_seconds" -lt 60 ] && [ "$(checksum)" != "$expected" ]; then
        run_rounding
    fi
    ;;
esac
