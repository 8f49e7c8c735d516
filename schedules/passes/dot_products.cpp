#include "schedules/passes/dot_products.h"

#include "schedules/passes/dot_tiles.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/row_starts.h"

namespace autokernel::schedules {
namespace {

constexpr const char* kDots = "use_dot_products";

Expr at_start_of(Expr index, const std::vector<const ir::For*>& loops) {
  for (const ir::For* loop : loops) index = ir::substitute(loop->name, loop->min, index);
  return index;
}

// The Func's zeroing and its first update, checked.
class DotUpdate {
 public:
  DotUpdate(const Stmt& zeroing, const Stmt& update, const DotTile& tile) : tile_(tile) {
    for_each_node<ir::Store>(zeroing, [](const ir::Store* store) {
      if (!ir::is_const_zero(store->value))
        stop(kDots, "the sums must start at zero", store->value);
    });
    Stmt inside = update;
    while (const auto* loop = inside.as<ir::For>()) {
      depth.push_back(loop);
      inside = loop->body;
    }
    for (const auto& [loop, name] : {std::pair{&term_, &tile.term},
                                     {&lane_, &tile.lane},
                                     {&vector_, &tile.vector},
                                     {&row, &tile.row}}) {
      if (depth.size() > 1 && is_loop_over(depth.back(), *name)) {
        *loop = depth.back();
        depth.pop_back();
      } else if (loop != &vector_) {  // Halide drops a loop of one iteration.
        stop(kDots, "the loop over " + *name + " is not in its place");
      }
    }
    const auto* store = inside.as<ir::Store>();
    if (store == nullptr) stop(kDots, "the loops hold more than a store");
    find_factors(store);
  }

  // Row `which` of A, or the last if there are fewer.
  Expr a_index(int which, bool is_clamped) const {
    const Expr place = row->min + (is_clamped ? min(which, row->extent - 1) : which);
    return ir::substitute(row->name, place, at_start_of(a->index, {term_}));
  }

  Expr b_index(int column) const {
    const auto lanes = static_cast<int>(ir::as_const_int(lane_->extent).value());
    Expr index =
        ir::substitute(lane_->name, lane_->min + column % lanes, at_start_of(b->index, {term_}));
    return vector_ != nullptr ? ir::substitute(vector_->name, vector_->min + column / lanes, index)
                              : index;
  }

  std::vector<const ir::For*> depth;
  const ir::For* row = nullptr;
  const ir::Load *a = nullptr, *b = nullptr;

 private:
  void find_factors(const ir::Store* store) {
    int products = 0;
    const std::function<void(const Expr&)> search = [&](const Expr& value) {
      if (const auto* load = value.as<ir::Load>()) {
        if (load->name != tile_.sums) (ir::expr_uses_var(load->index, lane_->name) ? b : a) = load;
      } else if (const auto* widened = value.as<ir::Cast>()) {
        search(widened->value);
      } else if (const auto* bits = value.as<ir::Reinterpret>()) {
        search(bits->value);
      } else if (const auto* product = value.as<ir::Mul>()) {
        ++products;
        search(product->a), search(product->b);
      } else if (const auto* sum = value.as<ir::Add>();
                 sum != nullptr && value.same_as(store->value)) {
        search(sum->a), search(sum->b);
      } else {
        stop(kDots, "the update is not a sum of products", value);
      }
    };
    search(store->value);
    if (a == nullptr || b == nullptr || products != 1 || ir::expr_uses_var(b->index, row->name))
      stop(kDots, "the update does not multiply a row by a column", store->value);
    const auto require_step = [](const Expr& index, const ir::For* loop, int step) {
      if (!ir::is_const(step_of(index, loop->name), step))
        stop(kDots, "an operand is not laid out in words along " + loop->name, index);
    };
    const int terms = 4 / b->type.bytes();
    require_step(a->index, term_, 1), require_step(a->index, depth.back(), terms);
    require_step(b->index, term_, 1), require_step(b->index, lane_, terms);
    require_step(b->index, depth.back(), 16 * terms);
    require_step(store->index, lane_, 1), require_step(store->index, row, tile_.columns);
    if (!ir::is_const(term_->extent, terms) || !ir::is_const_zero(depth.back()->min))
      stop(kDots, "the depth is not in whole words from 0");
  }

  const DotTile& tile_;
  const ir::For *vector_ = nullptr, *lane_ = nullptr, *term_ = nullptr;
};

class DotRewriter : public ScopedMutator {
 public:
  DotRewriter(const DotTile& tile, const Halide::Target& target)
      : tile_(tile), target_(target), kind_(dot_kind_of(target)) {}

  bool found = false;

 private:
  using ScopedMutator::visit;

  Stmt visit(const ir::For* loop) override {
    if (is_loop_over(loop, tile_.strips)) strips_ = loop;
    const Stmt body = mutate(loop->body);
    const bool has_tiles = kind_ == DotKind::kTiles && loop->for_type == ir::ForType::Parallel &&
                           std::exchange(is_unconfigured_, false);
    return with_bounds(loop, loop->min, loop->extent,
                       has_tiles ? with_tiles_configured(body) : body);
  }

  Stmt visit(const ir::ProducerConsumer* op) override {
    if (!op->is_producer || op->name != tile_.sums) return IRMutator::visit(op);
    found = is_unconfigured_ = true;
    const Stmt body = without_any_lets(op->body);
    const auto* stages = body.as<ir::Block>();
    if (stages == nullptr || strips_ == nullptr)
      stop(kDots, tile_.sums + " has no update within " + tile_.strips);
    const auto* later = stages->rest.as<ir::Block>();
    const Stmt dots =
        heights_of({stages->first, later != nullptr ? later->first : stages->rest, tile_});
    return ir::ProducerConsumer::make_produce(
        op->name, later != nullptr ? ir::Block::make(dots, later->rest) : dots);
  }

  // A low strip and a narrow tile get fewer sums.
  Stmt heights_of(const DotUpdate& update) const {
    if (update.a->type != dot_operand_type(update.b->type, target_))
      stop(kDots, "the factors are not of the instructions' types");
    if (kind_ >= DotKind::kBlocks && update.depth.size() != 1)
      stop(kDots, "the depth is not one loop");
    Stmt result = version_for(update, tile_.rows, tile_.columns);
    for (int columns = tile_.columns - 16; columns >= 16; columns -= 16) {
      const Expr goes_on =
          at_start_of(update.b_index(columns) != update.b_index(columns - 16), update.depth);
      result =
          ir::IfThenElse::make(usually(goes_on), result, version_for(update, tile_.rows, columns));
    }
    const int lowest = kind_ == DotKind::kTiles ? 16 : kind_ == DotKind::kBlocks ? 2 : 1;
    for (int rows = 16; rows >= lowest; rows /= 2) {
      if (rows < tile_.rows)
        result = ir::IfThenElse::make(usually(update.row->extent > rows), result,
                                      version_for(update, rows, tile_.columns));
    }
    return result;
  }

  Stmt version_for(const DotUpdate& update, int rows, int columns) const {
    const Halide::Type type = update.b->type;
    // Each row and panel starts at a place that is worked out once, and they share what moves.
    std::vector<std::pair<std::string, Expr>> starts;
    const auto from_start = [&](const Expr& index) {
      Expr outer = 0;
      for (size_t i = 0; i + 1 < update.depth.size(); ++i)
        outer += variable_of(update.depth[i]->name) * step_of(index, update.depth[i]->name);
      starts.emplace_back(ir::unique_name("start"), ir::simplify(at_start_of(index, update.depth)));
      const std::string& word = update.depth.back()->name;
      return fenced(variable_of(starts.back().first) + ir::simplify(outer)) +
             variable_of(word) * step_of(index, word);
    };
    std::map<int, Expr> a_starts, b_starts;
    const auto a_index = [&](int row) {
      if (a_starts.count(row) == 0)
        a_starts[row] = from_start(update.a_index(row, kind_ != DotKind::kTiles));
      return a_starts[row];
    };
    const auto b_index = [&](int column) {
      const int panel = column / 16 * 16;
      if (b_starts.count(panel) == 0) b_starts[panel] = from_start(update.b_index(panel));
      return b_starts[panel] + 4 / type.bytes() * (column - panel);
    };
    const std::string ahead = ir::unique_name("ahead"), rate = ahead + ".rate";
    const DotLoops loops{
        update.depth,
        {update.a->name, update.a->type, a_index},
        {update.b->name, update.b->type, b_index},
        tile_.sums,
        tile_.columns,
        columns,
        [&](int words) { return prefetch_step(update.b->name, ahead, variable_of(rate), words); }};
    const Stmt dots = kind_ == DotKind::kTiles    ? dot_in_tiles(loops, rows)
                      : kind_ == DotKind::kBlocks ? dot_in_blocks(loops, rows)
                                                  : dot_in_vectors(loops, rows, target_);
    Expr words = 1;
    for (const ir::For* loop : update.depth) words *= loop->extent;
    const int bytes = 4 * std::max(tile_.columns, 16);  // Of a word, in the tile's panels.
    const Expr next =
        cast(Halide::Int(64), at_start_of(update.b_index(0), update.depth)) * type.bytes() +
        words * bytes;
    const Expr share = (variable_of(strips_->name) - strips_->min) * words * variable_of(rate);
    Stmt result = with_registers(ahead, Halide::Int(64),
                                 ir::Block::make(store_registers(ahead, next + share), dots));
    const Expr each = Halide::cast<int>((static_cast<float>(bytes) - 0.5F) /
                                        Halide::cast<float>(strips_->extent)) +
                      1;
    starts.emplace_back(rate, min(each, 64));
    for (const auto& [name, start] : starts) result = ir::LetStmt::make(name, start, result);
    return result;
  }

  // `rate` is in bytes for each word, and at most a cache line.
  static Stmt prefetch_step(const std::string& buffer, const std::string& ahead, const Expr& rate,
                            int words) {
    const Expr place = load_registers(ahead, Halide::Int(64));
    const Expr bytes = cast(Halide::Int(64), rate * words);
    const std::string line = ahead + ".line";
    const Stmt lines =
        words == 1 ? prefetch(buffer, Halide::Int(8), place)
                   : serial_loop(line, 0, (rate * words + 63) / 64,
                                 prefetch(buffer, Halide::Int(8), place + variable_of(line) * 64));
    return ir::Block::make(lines, store_registers(ahead, place + bytes));
  }

  const DotTile& tile_;
  const Halide::Target& target_;
  DotKind kind_;
  const ir::For* strips_ = nullptr;
  bool is_unconfigured_ = false;
};

}  // namespace

DotKind dot_kind_of(const Halide::Target& target) {
  using Halide::Target;
  if (target.has_feature(Target::AVX512_SapphireRapids)) return DotKind::kTiles;
  if (target.has_feature(Target::ARMv86a)) return DotKind::kBlocks;
  return target.features_any_of({Target::AVX512_Zen4, Target::AVXVNNI, Target::ARMDotProd})
             ? DotKind::kWords
             : DotKind::kPairs;
}

Halide::Type dot_operand_type(Halide::Type b, const Halide::Target& target) {
  if (b != Halide::Int(8)) return Halide::UInt(16);
  if (target.arch == Halide::Target::ARM) return Halide::Int(8);
  return dot_kind_of(target) == DotKind::kPairs ? Halide::Int(16) : Halide::UInt(8);
}

void use_dot_products(const Halide::Pipeline& pipeline, const DotTile& tile,
                      const Halide::Target& target) {
  add_pass(pipeline, [tile, target](const Stmt& statement) {
    DotRewriter rewriter(tile, target);
    const Stmt result = rewriter.mutate(statement);
    if (!rewriter.found) stop(kDots, tile.sums + " is not computed");
    return result;
  });
}

}  // namespace autokernel::schedules
