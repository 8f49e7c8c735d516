#!/usr/bin/env bash
# Usage: check_package.sh prefix|archive CMAKE BUILD_DIRECTORY C_COMPILER [OPTION FOR THE OP'S BUILD...]
# Uses a moved install prefix, or an unpacked CPack archive, as another project would.
source "$(dirname "$0")/common.sh"
way=$1 cmake=$2 build=$3 cc=$4
shift 4
tools=$(dirname "$cmake")
prefix="$work/prefix"

if [ "$way" = prefix ]; then
  "$cmake" --install "$build" --prefix "$temporary/installed" >/dev/null
  mv "$temporary/installed" "$prefix"
else
  "$tools/cpack" --config "$build/CPackConfig.cmake" -B "$temporary/packed"
  mkdir "$prefix"
  tar -xf "$temporary"/packed/autokernel-*.tar.gz -C "$prefix" --strip-components 1
fi
if grep -rlF -e "$checkout" -e "$build" --include '*.cmake' --include '*.pc' --include '*.h*' "$prefix"; then
  refuse "the package refers to the checkout"
fi

# The built-in ops, from C, through CMake and through pkg-config.
"$cmake" -S "$checkout/tests/package/consumer" -B "$work/build" -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_C_COMPILER="$cc"
"$cmake" --build "$work/build"
"$work/build/consumer"
[ ! -e "$work/build/toolchain" ] || refuse "using the built-in ops fetched Halide"

PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name autokernel.pc)")
export PKG_CONFIG_PATH
# shellcheck disable=SC2162  # pkg-config escapes the space with a backslash.
read -a flags <<<"$(pkg-config --cflags --libs autokernel)"
"$cc" -std=c99 -pedantic -Wall -Wextra -Werror "$checkout/tests/package/consumer/main.c" "${flags[@]}" -o "$work/consumer"
"$work/consumer"

nm --extern-only "$(find "$prefix" -name libautokernel.a)" 2>/dev/null >"$work/symbols"
grep -q ' T ak_add$' "$work/symbols" || refuse "nm listed nothing"
if grep -E ' (_*halide_|cu[A-Z]|cl[A-Z])' "$work/symbols"; then
  refuse "the archive defines or needs a symbol of Halide, CUDA or OpenCL"
fi
needs_only_the_system() {
  if readelf --dynamic "$1" | grep NEEDED | grep -Ev 'lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so|ld-linux'; then
    refuse "$1 needs more than the system's libraries"
  fi
}
needs_only_the_system "$work/consumer"

# A program is the kernels of the ops that it chose, and a fixed amount. The build's options choose
# those kernels' types and back ends; see check_fetch.sh.
size "$(find "$prefix" -name libautokernel.a)" >"$work/sizes"
pays_only_for() {
  local kernels rest
  kernels=$(awk -v ops="^ak_($2)_(kernels|f32|f16|bf16|i32|u8|u16)" '$6 ~ ops { sum += $4 } END { print sum }' "$work/sizes")
  rest=$(($(size "$1" | awk 'NR == 2 { print $4 }') - kernels))
  echo "$2: $kernels bytes of kernels, and $rest more"
  [ "$rest" -lt 1000000 ] || refuse "a program with $2 has over 1 MB besides their kernels"
}
pays_only_for "$work/consumer" "add|lut|sharpen|sharpen_lut|gemm"
for op in block_matmul quantized_conv; do
  "$cc" -x c - -x none "${flags[@]}" -o "$work/$op" <<<"void* ak_${op}_op(void); int main(void) { return !ak_${op}_op(); }"
  pays_only_for "$work/$op" $op
done

# A typed function brings in its own op alone.
"$cc" "$checkout/examples/gemm.c" "${flags[@]}" -o "$work/gemm"
nm "$work/gemm" >"$work/symbols"
grep -q ak_gemm_f32_ "$work/symbols" || refuse "gemm's kernels are missing"
if grep -E 'ak_(add|lut|sharpen|conv|unary)_' "$work/symbols"; then refuse "unused ops were linked"; fi

# A project with C++ chooses its own C++ library, as an Android app does its static one.
if grep -E 'c\+\+' "$(find "$prefix" -name autokernelTargets.cmake)"; then
  refuse "the package exports a C++ library"
fi
# The archive holds the same files, so the rest is done once.
[ "$way" = prefix ] || exit 0

# An op of their own.
cp -r "$checkout/examples/custom_op" "$work"
[ "$(cat "$work"/custom_op/* | wc -l)" -lt 80 ] || refuse "examples/custom_op has grown to 80 lines"
"$cmake" -S "$work/custom_op" -B "$work/op" -DCMAKE_PREFIX_PATH="$prefix" "$@"
"$cmake" --build "$work/op"
"$tools/ctest" --test-dir "$work/op" --output-on-failure --no-tests=error
needs_only_the_system "$work/op/libbox_blur.so"
"$prefix/bin/autokernel" verify box_blur --load "$work/op/libbox_blur.so"
for backend in opencl cuda metal; do
  "$prefix/bin/autokernel" inspect box_blur --load "$work/op/libbox_blur.so" --backend $backend >/dev/null
done

# Our schedule steps and passes, in their generator.
"$cmake" -S "$checkout/tests/package/own_schedule" -B "$work/steps" -DCMAKE_PREFIX_PATH="$prefix" \
  -DAUTOKERNEL_TUNING_DIR="$work/tables" -DAUTOKERNEL_TOOLCHAIN_DIR="$work/op/toolchain" "$@"
"$cmake" --build "$work/steps"
"$prefix/bin/autokernel" verify square --backend cpu --load "$work/steps/libsquare.so"

# What the tuner finds, the next build compiles in.
[ "$("$work/steps/which_kernel")" = fast ] || refuse "the op was tuned unasked"
"$prefix/bin/autokernel" tune tunable --build "$work/steps" --backend cpu --variant fast --shape 60
"$cmake" --build "$work/steps"
[ "$("$work/steps/which_kernel")" = fast:delay=0 ] || refuse "the table was not compiled in"
sed -i.plain $'1s/^/\xef\xbb\xbf/; s/$/\r/' "$work/tables/tunable.json"
"$cmake" --build "$work/steps"
[ "$("$work/steps/which_kernel")" = fast:delay=0 ] || refuse "the table was lost when Windows saved it"
for damage in 's/"format": 1/"format": 2/' 's/delay=0/ak.output=x/' 's/"entries"/entries/'; do
  sed -i.whole "$damage" "$work/tables/tunable.json"
  if "$cmake" "$work/steps" >"$work/log" 2>&1; then refuse "a table was accepted after $damage"; fi
  grep -q tunable.json "$work/log" || refuse "the error does not name the table"
  mv "$work/tables/tunable.json.whole" "$work/tables/tunable.json"
done
