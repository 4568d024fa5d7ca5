#!/usr/bin/env bash
# Instructions for each 64-bit word that the Arm kernels count, from qemu's trace of the given
# build of benchmarks/tree_kernel_rate.c. A run with no tables gives the cost of starting.
set -euo pipefail
program=$1
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu

trace() {
    qemu-aarch64 -singlestep -d exec,nochain "$program" "$@" 2>&1 >/dev/null | grep -c ^Trace
}

for kernel in portable neon; do
    words=$(qemu-aarch64 "$program" $kernel 1)
    instructions=$(($(trace $kernel 1) - $(trace $kernel 0)))
    awk "BEGIN { printf \"%-9s %.2f instructions a word\n\", \"$kernel\", $instructions / $words }"
done
