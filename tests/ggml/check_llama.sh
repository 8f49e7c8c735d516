#!/usr/bin/env bash
# Usage: check_llama.sh LLAMA_DIRECTORY PLUG_IN
# The plug-in inside unmodified builds of llama.cpp.
set -euo pipefail
cd "$(dirname "$0")/../.."
llama=$1 tools=$1/build/bin
export GGML_BACKEND_PATH=$2
temporary=$(mktemp -d)
trap 'rm -rf "$temporary"' EXIT
log=$temporary/log
expect() { grep -aqE "$1" "$log" || { tail -n 30 "$log"; echo "Expected: $1" >&2; exit 1; }; }

# Prints the perplexity of one of llama.cpp's pages. The arguments are llama-perplexity's.
perplexity() {
  "$tools/llama-perplexity" --file "$llama/source/docs/build.md" --ctx-size 384 --chunks 3 --verbose "$@" >"$log" 2>&1
  sed -n 's/.*Final estimate: PPL = \([0-9.]*\).*/\1/p' "$log"
}

expect_whole_layers() {
  expect 'AutoKernel_Packed model buffer size = +[0.]*[1-9]'
  expect 'AutoKernel KV buffer size = +[0.]*[1-9]'
  expect 'splits = 2\b'  # ggml looks the tokens up.
}

for encoding in q4_0 q8_0 q4_k_m; do
  examples/llama/model.sh "$llama" $encoding
  model=$llama/smollm2-$encoding.gguf
  theirs=$(perplexity --model "$model" --device none)
  ours=$(perplexity --model "$model" --device AutoKernel --save-all-logits "$temporary/first")
  expect_whole_layers
  echo "== $encoding: a perplexity of $ours, and $theirs in ggml"
  awk "BEGIN { exit !($ours / $theirs < 1.005 && $ours / $theirs > 0.995) }"
done

echo "== The first GPU, or else OpenCL's first device"
"$tools/llama-bench" --list-devices >"$log" 2>&1
gpu=$(grep -om1 'AutoKernel_[A-Za-z]*[0-9]*' "$log" || echo AutoKernel_OpenCL0)
(
  [ "$gpu" != AutoKernel_OpenCL0 ] || export AUTOKERNEL_GGML_GPUS=opencl:0
  short=(--model "$model" --ctx-size 64 --chunks 2)
  wanted=$(perplexity "${short[@]}" --device none)
  for batch in 4 64; do
    there=$(perplexity "${short[@]}" --device "$gpu" --ubatch-size $batch)
    expect "$gpu KV buffer size = +[0.]*[1-9]"
    expect 'splits = 2\b'
    echo "A perplexity of $there in batches of $batch, and $wanted in ggml"
    awk "BEGIN { exit !($there / $wanted < 1.03 && $there / $wanted > 0.97) }"
  done
)

echo "== The same logits for other batches, threads and levels"
for setting in "avx2 1 2" "avx2 37 1" "avx512 200 3"; do
  read -r level batch threads <<<"$setting"
  grep -qw "$level" <<<"$(scripts/cpu-levels.sh)" || { echo "Skipped $level"; continue; }
  AUTOKERNEL_CPU_LEVEL=$level perplexity --model "$model" --device AutoKernel --batch-size 384 \
    --ubatch-size "$batch" --threads "$threads" --save-all-logits "$temporary/other"
  cmp "$temporary/first" "$temporary/other"
done

echo "== llama.cpp's own seeded model of each architecture, beside its CPU"
# That program does not look for plug-ins. PoCL runs a linker, which must not load this.
cc -shared -fPIC -x c - -o "$temporary/load.so" \
  <<<'void ggml_backend_load_all(void); int unsetenv(const char*);
      __attribute__((constructor)) void load(void) { unsetenv("LD_PRELOAD"); ggml_backend_load_all(); }'
LD_PRELOAD=$temporary/load.so "$tools/test-llama-archs" --seed 1 --backend AutoKernel >"$log" 2>&1 || true
expect 'all [0-9]{3} test.* passed'
# These write into tensors with ops that a GPU lacks, or that ggml left on the host.
AUTOKERNEL_GGML_GPUS=cuda:0,opencl:0 LD_PRELOAD=$temporary/load.so "$tools/test-llama-archs" --seed 1 \
  --backend "$gpu" --arch '^(mamba2|qwen3next|deepseek4)$' >"$log" 2>&1 || true
expect 'all [1-9] test.* passed'
for architecture in qwen2 qwen3 gemma gemma2 gemma3 gpt2 phi3; do
  "$tools/test-llama-archs" --seed 1 --arch "^$architecture\$" --out "$temporary" >"$log" 2>&1
  "$tools/llama-quantize" "$temporary/$architecture-dense.gguf" "$temporary/seeded.gguf" q4_k_m >"$log" 2>&1
  "$tools/llama-bench" -m "$temporary/seeded.gguf" -dev AutoKernel -fa on -p 8 -n 1 -r 1 -v >"$log" 2>&1
  expect_whole_layers
done

if command -v micromamba >/dev/null; then
  echo "== conda-forge's build, which has an older ggml"
  stock=$llama/conda-forge
  [ -x "$stock/bin/llama-perplexity" ] || scripts/conda-packages.sh "$stock" 'llama.cpp=8646=cpu*'
  "$stock/bin/llama-perplexity" --list-devices >"$log" 2>&1
  expect 'AutoKernel: this plug-in was built for ggml .* It is not used'
  scripts/llama-cpp.sh "$llama/older" 0.3.20
  source=$(sed -n 's/^AUTOKERNEL_LLAMA_CPP:[A-Z]*=//p' build/CMakeCache.txt)
  for each in "$PWD/$llama/older/source" "$source"; do
    cmake -B build "-DAUTOKERNEL_LLAMA_CPP=$each" >/dev/null
    cmake --build build --target autokernel_ggml
    cp -n "$GGML_BACKEND_PATH" "$temporary/older.so" || true
  done
  there=$(tools=$stock/bin GGML_BACKEND_PATH=$temporary/older.so perplexity --model "$model" --device AutoKernel)
  expect_whole_layers
  awk "BEGIN { exit !($there / $ours < 1.005 && $there / $ours > 0.995) }"
else
  echo "Skipped conda-forge's build: there is no micromamba"
fi

echo "== ggml's own tests of what we claim"
"$tools/test-backend-ops" -b AutoKernel >"$log" 2>&1 || { grep -a FAIL "$log"; exit 1; }
expect '[1-9][0-9]{3}/[0-9]+ tests passed'
grep -a 'tests passed' "$log"
