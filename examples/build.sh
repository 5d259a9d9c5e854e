#!/bin/sh
# Rebuilds libdemo.so from demo.hip. Needs clang 22 and lld 22, but no ROCm and no GPU.
set -eu
cd "$(dirname "$0")"
clang-22 -x hip -nogpulib -nogpuinc -O2 -fPIC -shared -nostdlib -s -fuse-ld=lld -cuid=demo \
  --offload-arch=gfx90a:xnack- --offload-arch=gfx942 --offload-arch=gfx1100 \
  demo.hip -o libdemo.so
chmod -x libdemo.so
