#!/bin/sh
# Usage: build-metallib.sh SDK [FLAG FOR THE COMPILER...]
# Compiles the .metal files beside this script into autokernel.metallib, with Apple's compiler.
# SDK is macosx, iphoneos or iphonesimulator.
set -eu
if [ $# -eq 0 ]; then
  echo "usage: $0 macosx|iphoneos|iphonesimulator [FLAG...]" >&2
  exit 2
fi
sdk=$1
shift
cd "$(dirname "$0")"
if ! xcrun -sdk "$sdk" metal --version >/dev/null 2>&1; then
  echo "Apple's Metal compiler for $sdk is missing. It comes with Xcode, from version 26 as a" \
    "component: xcodebuild -downloadComponent MetalToolchain" >&2
  exit 1
fi
work=$(mktemp -d ./building.XXXXXX)
trap 'rm -rf "$work"' EXIT
for source in *.metal; do
  # Some ops have the same kernel, and a library holds a function once.
  twin="$work/$(cksum <"$source")"
  if cmp -s "$source" "$twin"; then continue; fi
  cp "$source" "$twin"
  # Fast math would assume NaN and infinity away.
  xcrun -sdk "$sdk" metal -fno-fast-math -w "$@" -c "$source" -o "$work/$source.air"
done
xcrun -sdk "$sdk" metallib "$work"/*.air -o "$work/autokernel.metallib"
mv "$work/autokernel.metallib" .
