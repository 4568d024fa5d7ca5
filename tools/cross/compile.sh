#!/usr/bin/env bash
# Compiles the C sources, unoptimised, for Arm, for MinGW and as clang's imitation of MSVC.
set -euo pipefail
cd "$(dirname "$0")/../.."

if grep -rnE --include='*.[ch]' --exclude=platform.h \
    '__attribute__|__builtin_|__asm__|__int128|__typeof__|_Pragma' tree_search ensemble; then
    echo "A compiler's extensions belong in platform.h." >&2
    exit 1
fi

sources=$(find tree_search ensemble -name '*.c' | sort)
arm_sources=$(grep -v /avx <<<"$sources")
x86_sources=$(grep -v /neon <<<"$sources")
object=$(mktemp)
trap 'rm -f "$object"' EXIT

compile() {
    local files=$1 file
    shift
    for file in $files; do
        "$1" -std=c11 -pedantic -Wall -Wvla -Werror -fopenmp-simd -Itree_search/solver \
            "${@:2}" -c "$file" -o "$object"
    done
}

compile "$arm_sources" aarch64-linux-gnu-gcc
# Clang is Apple's compiler.
compile "$arm_sources" clang --target=aarch64-linux-gnu
# A user's module may include windows.h before our headers.
compile "$x86_sources" x86_64-w64-mingw32-gcc -march=icelake-server -include windows.h
# Without __clang__, platform.h takes its MSVC branches.
compile "$x86_sources" clang --target=x86_64-pc-windows-msvc -march=icelake-server \
    -U__clang__ -ffreestanding -isystem tools/cross/msvc \
    -Wno-unknown-pragmas -Wno-language-extension-token
