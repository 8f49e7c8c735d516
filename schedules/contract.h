// The numbers and names that kernels and their host sides must agree on. It needs no Halide.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace autokernel::contract {

// A panel of packed weights is a cache line wide, and whole vectors at every level.
constexpr int kPanelWidth = 16;

// A CPU's register tile is at most this large.
constexpr int kTileRows = 6;
constexpr int kTileColumns = 64;

// The filters of one CPU task in a convolution, and of one block of Winograd's weights.
constexpr int kTaskFilters = 64;
constexpr int kBlockFilters = 64;

// The most terms that a kernel adds in one running f32 sum, whose error grows with them.
constexpr int kDeepestPlainSum = 8192;

// A dot product takes a word of terms at a time, so weights are packed in words. AMX takes a cache
// line of them.
constexpr int kWordBytes = 4;
constexpr int kLineBytes = 64;

// Block-quantised weights have a scale for so many neighbours along the depth.
constexpr int kSmallestBlock = 16;
constexpr int kLargestBlock = 256;

// How GGUF files store a block of weights: as some f16 scales, before or after some words.
struct Encoding {
  constexpr int runs() const { return weights / run; }
  constexpr int words() const { return (bytes - 2 * halves) / kWordBytes; }
  constexpr int first_word_byte() const { return first_half_byte == 0 ? 2 * halves : 0; }
  constexpr bool has_minima() const { return halves == 2; }

  const char* name;
  int weights, bytes, bits;
  int run;  // So many neighbours share a scale.
  int halves, first_half_byte;
};

inline constexpr Encoding kEncodings[] = {
    {"q4_0", 32, 18, 4, 32, 1, 0},   {"q5_0", 32, 22, 5, 32, 1, 0},
    {"q8_0", 32, 34, 8, 32, 1, 0},   {"q4_k", 256, 144, 4, 32, 2, 0},
    {"q5_k", 256, 176, 5, 32, 2, 0}, {"q6_k", 256, 210, 6, 16, 1, 208}};

// A run of gguf_matmul's input is its bytes, and then these words.
enum RunField { kRunStart, kRunStep, kRunTotal, kRunFields };

// The grouped convolution takes channels, and filters, in runs of this many.
constexpr int kGroupQuad = 4;

// Attention weighs so many keys by themselves, and merges such blocks in order.
constexpr int kBlockKeys = 256;

// Whether attention's tensor-core kernels take heads of these sizes. Less than one of their steps
// is not worth rounding the weights for.
constexpr bool suits_attention_tiles(int64_t features, int64_t results) {
  return features >= 16 && features <= 256 && results <= 256 && features % 8 == 0 &&
         results % 8 == 0;
}

// The ranges of keys that matter in a block of a mask's rows, and that are 0 in all of them.
enum MaskBound { kFirstLive, kEndOfLive, kFirstPlain, kEndOfPlain, kMaskBounds };

// The most products of two bytes, less their zero points, that always fit an i32.
constexpr int kDeepestIntegerSum = 33025;

// The host side launches an elementwise kernel once for each index of any further axes.
constexpr int kPointwiseRank = 4;

// What kernels are told to do at run time, by their place in these lists.
inline constexpr std::array kUnary{"clamp",     "leaky_relu", "hard_sigmoid", "hard_swish", "sqrt",
                                   "exp",       "erf",        "tanh",         "sigmoid",    "gelu",
                                   "gelu_tanh", "swish",      "affine"};
inline constexpr std::array kBinary{"multiply", "subtract", "divide",
                                    "maximum",  "minimum",  "power"};
inline constexpr std::array kGates{"silu", "gelu", "gelu_tanh", "relu", "sigmoid"};
inline constexpr std::array kInteger{"add",        "subtract",    "multiply", "maximum",
                                     "minimum",    "bit_and",     "bit_or",   "bit_xor",
                                     "shift_left", "shift_right", "quotient", "remainder",
                                     "modulo",     "equal",       "less",     "less_equal"};
constexpr int kFirstIntegerComparison = 13;
inline constexpr std::array kScans{"sum", "product", "max", "min"};
inline constexpr std::array kScatters{"replace", "add", "multiply", "maximum", "minimum"};

// In the order of their taps along an axis: 1, 2 and 4.
inline constexpr std::array kInterpolations{"nearest", "linear", "cubic"};
inline constexpr std::array kPaddings{"zeros", "border", "reflection"};
enum Padding { kZeros, kBorder, kReflection };

// What arg_sort makes of an element's bits.
enum KeyKind { kFloatKey, kSignedKey, kUnsignedKey };

// A merge finds its place by bisection, and then takes up to so many elements in turn.
constexpr int kMergeChunk = 32;

inline constexpr std::array kResizes{"nearest", "bilinear", "area"};
enum Resize { kNearest, kBilinear, kArea };

enum GeluForm { kByErf, kByTanh, kBySigmoid };

// In the order of ak_activation, less GELU's other forms. No activation is a clamp with infinite
// bounds.
enum Activation { kClamp, kGelu, kSilu, kHardSwish, kLeakyRelu };

// How cast reads or writes the side that is not f32.
enum class Format {
  kUnsigned,
  kSigned,
  kBool,
  kHalf,
  kBFloat,
  kUnsignedPair,
  kSignedPair,
  kDouble
};

// The machine that runs elementwise programs. Its first slots start out with the inputs.
namespace interpreter {

constexpr int kFloatInputs = 8;
constexpr int kBoolInputs = 2;
constexpr int kSlots = 32;
constexpr int kMostSteps = 38;  // Then no program can need more slots.
constexpr int kMostNumbers = 12;

// A step is one word, of fields this wide from the lowest bit on: the slot that it writes, three
// operands, and then its function.
constexpr int kFieldBits = 5;

struct Function {
  std::string_view name;
  int operands;
  bool gives_bool = false;
};

// The first loads the number that its operand field names.
inline constexpr Function kFunctions[] = {{"number", 0},
                                          {"copy", 1},
                                          {"add", 2},
                                          {"subtract", 2},
                                          {"multiply", 2},
                                          {"divide", 2},
                                          {"maximum", 2},
                                          {"minimum", 2},
                                          {"power", 2},
                                          {"negate", 1},
                                          {"abs", 1},
                                          {"floor", 1},
                                          {"ceil", 1},
                                          {"sqrt", 1},
                                          {"exp", 1},
                                          {"erf", 1},
                                          {"tanh", 1},
                                          {"sigmoid", 1},
                                          {"sin", 1},
                                          {"cos", 1},
                                          {"atan", 1},
                                          {"log", 1},
                                          {"log1p", 1},
                                          {"expm1", 1},
                                          {"round", 1},
                                          {"remainder", 2},
                                          {"gelu", 1},
                                          {"gelu_tanh", 1},
                                          {"hard_swish", 1},
                                          {"swish", 2},
                                          {"leaky_relu", 2},
                                          {"clamp", 3},
                                          {"hard_sigmoid", 3},
                                          {"where", 3},
                                          {"equal", 2, true},
                                          {"less", 2, true},
                                          {"less_equal", 2, true},
                                          {"is_nan", 1, true},
                                          {"not", 1, true},
                                          {"and", 2, true},
                                          {"or", 2, true}};

}  // namespace interpreter

// What may end a program that has a kernel of its own, after its multiplication and its sum.
inline constexpr std::array kAfterMultiplyAdd{"copy",  "clamp",      "leaky_relu",
                                              "swish", "hard_swish", "gelu"};

// The machine that runs other programs on CUDA, where they fit.
namespace accumulator {

constexpr int kLanes = 8, kMostSteps = 16;

// The inputs that are present take the first slots, in the order of their ports.
constexpr int kSlots = 6, kNoSlot = 7;

// An input. One that is not dense has one element for each row.
enum PortType { kOwn, kSingle, kBool };
struct Port {
  PortType type;
  bool is_dense;
};
inline constexpr Port kPorts[] = {{kOwn, true},     {kOwn, true},     {kOwn, true},
                                  {kOwn, true},     {kSingle, true},  {kSingle, true},
                                  {kBool, true},    {kOwn, false},    {kOwn, false},
                                  {kSingle, false}, {kSingle, false}, {kBool, false}};

// A step is a word and a number. It applies a function to the accumulator and an operand, which is
// a slot or else that number, and may save the result in a slot. The fields start at these bits.
enum Field { kOperand = 0, kCondition = 3, kSave = 6, kFunction = 9 };

// "where" keeps the accumulator if the condition holds. The longest formulas are left out.
inline constexpr std::string_view kFunctions[] = {
    "load",    "add",        "multiply",  "subtract",   "at_least", "at_most",    "where",
    "maximum", "minimum",    "divide",    "negate",     "abs",      "floor",      "ceil",
    "round",   "sqrt",       "exp",       "log",        "log1p",    "erf",        "tanh",
    "sigmoid", "gelu",       "gelu_tanh", "hard_swish", "swish",    "leaky_relu", "equal",
    "less",    "less_equal", "is_nan",    "not",        "and",      "or"};

}  // namespace accumulator
}  // namespace autokernel::contract
