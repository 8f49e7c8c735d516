#include "schedules/passes/dot_tiles.h"

#include "schedules/passes/row_starts.h"

namespace autokernel::schedules {
namespace {

using Halide::Int;
using Halide::UInt;

// `value`'s bits, again and again, as a vector of `type`.
Expr repeated_as(Halide::Type type, const Expr& value) {
  const int bits = value.type().bits() * value.type().lanes();
  return reinterpret(
      type, ir::Broadcast::make(reinterpret(UInt(bits), value), type.bits() * type.lanes() / bits));
}

// The sums of neighbouring products, in `lanes` lanes.
Expr dot_of(const Expr& a, const Expr& b, int lanes, Halide::Type sum = Int(32)) {
  const auto real = [](const Expr& bits) {
    return cast(Halide::Float(32, bits.type().lanes()),
                reinterpret(Halide::BFloat(16, bits.type().lanes()), bits));
  };
  if (a.type().element_of() == UInt(16))
    return ir::VectorReduce::make(ir::VectorReduce::Add, real(a) * real(b), lanes);
  const Expr products = Halide::widening_mul(a, b);
  return ir::VectorReduce::make(ir::VectorReduce::Add,
                                cast(sum.with_lanes(products.type().lanes()), products), lanes);
}

// Vectors of sums that start at zero.
class Accumulators {
 public:
  Accumulators(int count, Halide::Type type) : count_(count), type_(type) {}

  Expr operator[](int which) const { return load_registers(name_, type_, which * type_.lanes()); }

  Stmt add(int which, const Expr& term) const {
    const Expr sum = reinterpret(term.type(), (*this)[which]) + term;
    return store_registers(name_, reinterpret(type_, sum), which * type_.lanes());
  }

  Stmt around(std::vector<Stmt> work) const {
    for (int which = 0; which < count_; ++which)
      work.insert(work.begin(),
                  store_registers(name_, ir::make_zero(type_), which * type_.lanes()));
    return with_registers(name_, type_.with_lanes(count_ * type_.lanes()), ir::Block::make(work));
  }

 private:
  std::string name_ = ir::unique_name("dot_sums");
  int count_;
  Halide::Type type_;
};

// Values that are loaded once, ahead of their uses.
class Loads {
 public:
  Expr named(const Expr& value) {
    lets_.emplace_back(ir::unique_name("factor"), value);
    return ir::Variable::make(value.type(), lets_.back().first);
  }

  Stmt before(Stmt uses) const {
    for (auto let = lets_.rbegin(); let != lets_.rend(); ++let)
      uses = ir::LetStmt::make(let->first, let->second, uses);
    return uses;
  }

 private:
  std::vector<std::pair<std::string, Expr>> lets_;
};

// One word of each row, against that of each column. `a_of` gives a row's, repeated.
Stmt vector_step(const DotLoops& loops, const Accumulators& sums, int rows, int width, int word,
                 const std::function<Expr(int row)>& a_of) {
  const int vectors = loops.columns / width;
  Loads loads;
  std::vector<Expr> b(vectors);
  for (int v = 0; v < vectors; ++v) {
    b[v] =
        loops.b.load(loops.b.index(v * width) + 16 * loops.terms() * word, loops.terms() * width);
    b[v] = loads.named(cast(b[v].type().with_bits(loops.a.type.bits()), b[v]));
  }
  std::vector<Stmt> work;
  for (int row = 0; row < rows; ++row) {
    Loads own;
    const Expr a = own.named(a_of(row));
    std::vector<Stmt> updates(vectors);
    const int lanes = sums[0].type().lanes();
    for (int v = 0; v < vectors; ++v) {
      // Only sdot's second factor can be a lane, and only vpdpbusd's first is unsigned.
      updates[v] = sums.add(row * vectors + v,
                            a.type().is_int() ? dot_of(b[v], a, lanes) : dot_of(a, b[v], lanes));
    }
    work.push_back(own.before(ir::Block::make(updates)));
  }
  return loads.before(ir::Block::make(work));
}

// sdot takes a word from a lane, so one load of a row serves four steps.
Stmt four_steps_by_lane(const DotLoops& loops, const Accumulators& sums, int rows) {
  Loads loads;
  std::vector<Expr> words(rows);
  for (int row = 0; row < rows; ++row)
    words[row] = loads.named(reinterpret(Int(32, 4), loops.a.load(loops.a.index(row), 16)));
  std::vector<Stmt> steps(4);
  for (int word = 0; word < 4; ++word) {
    steps[word] = vector_step(loops, sums, rows, 4, word, [&](int row) {
      return reinterpret(Int(8, 16), ir::Shuffle::make({words[row]}, std::vector(4, word)));
    });
  }
  steps.push_back(loops.prefetch(4));
  return loads.before(ir::Block::make(steps));
}

}  // namespace

// src/codegen/retarget.py takes the prefix off.
Stmt amx(const std::string& instruction, const std::vector<Expr>& arguments) {
  return ir::Evaluate::make(
      ir::Call::make(Int(32), "void.llvm.x86." + instruction, arguments, ir::Call::Extern));
}

Expr tile_register(int number) { return ir::make_const(UInt(8), number); }

Expr DotLoops::Operand::load(const Expr& first, int count) const {
  return ir::Load::make(type.with_lanes(count), buffer, ir::Ramp::make(first, 1, count), {}, {},
                        ir::const_true(count), {});
}

Stmt DotLoops::over_depth(int words, const Stmt& step) const {
  const ir::For* inner = depth.back();
  const std::string name = inner->name + ".step";
  Stmt result = serial_loop(name, 0, (inner->extent + words - 1) / words,
                            ir::substitute(inner->name, variable_of(name) * words, step));
  for (auto loop = depth.rbegin() + 1; loop != depth.rend(); ++loop)
    result = with_bounds(*loop, (*loop)->min, (*loop)->extent, result);
  return depth.size() > 1 ? result : as_hottest(result);
}

Stmt DotLoops::store(int row, int column, const Expr& value) const {
  return store_registers(sums, value, row * pitch + column);
}

Stmt dot_in_vectors(const DotLoops& loops, int rows, const Halide::Target& target) {
  const int lanes = target.natural_vector_size<int>();
  const bool in_pairs = dot_kind_of(target) == DotKind::kPairs;
  const int width = in_pairs ? lanes / 2 : lanes, vectors = loops.columns / width;
  const Accumulators sums(rows * vectors, loops.sum_type().with_lanes(lanes));
  Stmt step = ir::Block::make(vector_step(loops, sums, rows, width, 0,
                                          [&](int row) {
                                            return repeated_as(
                                                loops.a.type.with_lanes(loops.terms() * width),
                                                loops.a.load(loops.a.index(row), loops.terms()));
                                          }),
                              loops.prefetch(1));
  Stmt all = loops.over_depth(1, step);
  if (target.arch == Halide::Target::ARM && !in_pairs) {
    const ir::For* inner = loops.depth.back();
    all = replace_loops(all, "use_dot_products", "step", [&](const ir::For* loop) {
      const Expr fours = inner->extent / 4;
      const Stmt four = ir::substitute(inner->name, variable_of(loop->name) * 4,
                                       four_steps_by_lane(loops, sums, rows));
      return ir::Block::make(with_bounds(loop, 0, fours, four),
                             with_bounds(loop, fours * 4, inner->extent - fours * 4, loop->body));
    });
  }
  std::vector<Stmt> work{all};
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < loops.columns; column += lanes) {
      const int first = row * vectors + column / width;
      work.push_back(loops.store(
          row, column,
          in_pairs ? ir::VectorReduce::make(
                         ir::VectorReduce::Add,
                         ir::Shuffle::make_concat({sums[first], sums[first + 1]}), lanes)
                   : sums[first]));
    }
  }
  return sums.around(work);
}

// A vector holds the sums of two rows by two columns, and a step takes two words.
Stmt dot_in_blocks(const DotLoops& loops, int rows) {
  const int across = loops.columns / 2;
  const Accumulators sums(rows / 2 * across, Int(32, 4));
  const auto as_factor = [](const Expr& value) { return reinterpret(UInt(8, 16), value); };
  Loads loads;
  std::vector<Expr> b;
  for (int column = 0; column < loops.columns; column += 4) {
    std::vector<Expr> words(2);
    for (int word = 0; word < 2; ++word) {
      words[word] =
          loads.named(reinterpret(Int(32, 4), loops.b.load(loops.b.index(column) + 64 * word, 16)));
    }
    b.push_back(loads.named(as_factor(ir::Shuffle::make(words, {0, 4, 1, 5}))));
    b.push_back(loads.named(as_factor(ir::Shuffle::make(words, {2, 6, 3, 7}))));
  }
  std::vector<Stmt> step{loops.prefetch(2)}, stores;
  for (int row = 0; row < rows; row += 2) {
    const Expr a = loads.named(as_factor(ir::Shuffle::make_concat(
        {loops.a.load(loops.a.index(row), 8), loops.a.load(loops.a.index(row + 1), 8)})));
    const int first = row / 2 * across;
    // This becomes udot, which src/codegen/retarget.py makes smmla.
    for (int pair = 0; pair < across; ++pair)
      step.push_back(sums.add(first + pair, dot_of(a, b[pair], 4, UInt(32))));
    for (int pair = 0; pair < across; pair += 2) {
      const std::vector<Expr> blocks{sums[first + pair], sums[first + pair + 1]};
      stores.push_back(loops.store(row, 2 * pair, ir::Shuffle::make(blocks, {0, 1, 4, 5})));
      stores.push_back(loops.store(row + 1, 2 * pair, ir::Shuffle::make(blocks, {2, 3, 6, 7})));
    }
  }
  stores.insert(stores.begin(), loops.over_depth(2, loads.before(ir::Block::make(step))));
  return sums.around(stores);
}

// Registers 0 to 3 hold the sums, 4 and 5 rows of A, and 6 and 7 panels of B.
Stmt dot_in_tiles(const DotLoops& loops, int rows) {
  const auto bytes = [](const Expr& count) { return cast(Int(64), count); };
  const Expr pitch = bytes(loops.a.index(1) - loops.a.index(0)) * loops.a.type.bytes();
  std::vector<Stmt> work, step, stores;
  for (int down = 0; down < rows / 16; ++down) {
    step.push_back(amx("tileloadd64", {tile_register(4 + down),
                                       loops.a.address(loops.a.index(16 * down)), pitch}));
    for (int across = 0; across < loops.columns / 16; ++across) {
      const Expr sum = tile_register(2 * down + across), b = tile_register(6 + across);
      const Expr panel = loops.b.address(loops.b.index(16 * across));
      if (down == 0) step.push_back(amx("tileloadd64", {b, panel, bytes(64)}));
      work.push_back(amx("tilezero", {sum}));
      step.push_back(
          amx(loops.terms() == 2 ? "tdpbf16ps" : "tdpbusd", {sum, tile_register(4 + down), b}));
      const Expr corner = address_of(loops.sums, 4 * 16 * (down * loops.pitch + across));
      stores.push_back(amx("tilestored64", {sum, corner, bytes(4 * loops.pitch)}));
    }
  }
  step.push_back(loops.prefetch(16));
  work.push_back(loops.over_depth(16, ir::Block::make(step)));
  work.insert(work.end(), stores.begin(), stores.end());
  return ir::Block::make(work);
}

Stmt with_tiles_configured(const Stmt& body, const Expr& words) {
  // Palette 1, then each register's bytes in a row, and its rows.
  const std::vector<Expr> shapes{
      1,        0, 0, 0, 0x400040, 0x400040,   words * 0x40004,
      0x400040, 0, 0, 0, 0,        0x10101010, (words * 0x101) << 16 | 0x1010,
      0,        0};
  const std::string name = ir::unique_name("tile_shapes");
  return with_registers(
      name, UInt(32, 16),
      ir::Block::make({store_registers(name, cast(UInt(32, 16), ir::Shuffle::make_concat(shapes))),
                       amx("ldtilecfg", {address_of(name, 0)}), body, amx("tilerelease", {})}));
}

}  // namespace autokernel::schedules
