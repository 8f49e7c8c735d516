// LSTM, GRU and plain recurrent layers. Each step is a matmul of the last state, and a program or
// two.
#include "src/graph/plan/builder.h"

namespace autokernel::graph {
namespace {

// After the inputs' projections, the weights and the bias, which are where a matmul has its own.
enum RecurrentInput : uint8_t {
  kHidden = kBias + 1,
  kIsLive,
  kCell,
  kPeepholes,
  kCandidateWeights = kCell
};

int64_t gates_of(const Node& node) { return node.op->is("lstm") ? 4 : node.op->is("gru") ? 3 : 1; }

// A GRU whose reset gate comes before the matmul has the candidate's weights apart.
bool resets_first(const Node& node) {
  return node.op->is("gru") && node.has_input(kCandidateWeights);
}

void check_recurrent(Outline& outline) {
  const Node& node = outline.node;
  for (size_t input = 0; input < node.inputs.size(); ++input)
    outline.require_type(input, {input == kIsLive ? AK_BOOL : AK_F32});
  for (const char* name : {"gate", "candidate", "output"})
    choice_of(node.attribute(name), {"sigmoid", "tanh", "relu"});
  const size_t outputs = node.op->is("lstm") ? 3 : 2;
  if (node.outputs.size() != outputs)
    reject("it has ", node.outputs.size(), " outputs; expected ", outputs);
  outline.give(AK_F32, 2);
  outline.graph.values[node.outputs[0]].rank = 3;
}

void infer_recurrent(Query& query) {
  const Dims& x = query.shape(kData);
  const int64_t gates = gates_of(query.node);
  if (x.size() != 3 || x[2] % gates != 0)
    reject("x has shape ", x.text(), "; expected steps, a batch, and ", gates, " gates");
  const int64_t size = x[2] / gates, columns = resets_first(query.node) ? 2 * size : x[2];
  const auto require = [&](size_t input, const char* name, const Dims& shape) {
    if (query.node.has_input(input) && query.shape(input) != shape)
      reject(name, " has shape ", query.shape(input).text(), "; expected ", shape.text());
  };
  require(kWeights, "the matrix of weights", {size, columns});
  require(kBias, "the bias", {columns});
  require(kHidden, "the hidden state", {x[1], size});
  require(kIsLive, "the mask", {x[0], x[1]});
  require(kCell, gates == 4 ? "the cell state" : "the candidate's matrix",
          {gates == 4 ? x[1] : size, size});
  require(kPeepholes, "the vector of peepholes", {3 * size});
  for (size_t i = 1; i < query.node.outputs.size(); ++i) query.result_shape(i) = {x[1], size};
  query.result_shape() = {x[0], x[1], size};
}

// Writes a program of the `elementwise` op.
class StepFormula {
 public:
  using Word = std::string;

  Word input(const Ref& tensor) {
    inputs_.push_back(tensor);
    return concat("x", inputs_.size() - 1);
  }

  template <class... Words>
  Word operator()(std::string_view function, const Words&... operands) {
    const bool is_relu = function == "relu";
    text_ += concat(is_relu ? "maximum 0" : function, concat(" ", operands)..., ";");
    return concat("#", steps_++);
  }

  // A sequence that is not live keeps its `old` state.
  void run(Builder& build, const Word& last, const Word& old, const std::optional<Ref>& is_live,
           const Ref& result) {
    if (is_live) (*this)("where", "b0", last, old);
    build.compute(text_, inputs_, result, is_live ? &*is_live : nullptr);
  }

 private:
  std::string text_;
  std::vector<Ref> inputs_;
  int steps_ = 0;
};

class Recurrence {
 public:
  explicit Recurrence(Site& site)
      : site_(site),
        build_(site.build),
        state_(site.result_shape(1)),
        hidden_(initial(kHidden)),
        cell_(site.node.op->is("lstm") ? initial(kCell) : Ref()) {}

  void emit() {
    const Node& node = site_.node;
    const Ref& all = site_.result();
    const int64_t steps = is_empty(all) ? 0 : all.shape[0];
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t step = node.integer("reverse") != 0 ? steps - 1 - i : i;
      const auto at_step = [&](const Ref& each, int64_t columns) {
        return build_.reshaped(each.part(0, step, 1), {state_[0], columns});
      };
      if (node.has_input(kIsLive)) is_live_ = at_step(site_.input(kIsLive), 1);
      const Ref x = at_step(site_.input(kData), site_.shape(kData)[2]),
                next = at_step(all, state_[1]);
      (this->*(node.op->is("lstm")  ? &Recurrence::lstm
               : node.op->is("gru") ? &Recurrence::gru
                                    : &Recurrence::rnn))(x, next);
      hidden_ = next;
    }
    build_.copy(hidden_, site_.result({}, 1));
    if (node.op->is("lstm")) build_.copy(cell_, site_.result({}, 2));
  }

 private:
  using Word = StepFormula::Word;

  Ref initial(size_t input) const {
    return build_.arranged(
        site_.node.has_input(input) ? site_.input(input) : build_.number(0).spread(state_), {});
  }

  Ref gate(const Ref& gates, int64_t index) const {
    return gates.part(gates.rank - 1, index * state_[1], state_[1]);
  }
  std::string_view function(const char* name) const { return site_.node.text(name); }

  Ref projected(const Ref* addend) const {
    const Ref weights =
        site_.node.packed ? Ref(site_.node.packed->tensor(), kAbsent) : site_.input(kWeights);
    const Ref sums = build_.temporary(AK_F32, {state_[0], site_.shape(kWeights)[1]});
    build_.call({ak_gemm_op(),
                 {&hidden_, &weights, site_.optional(kBias), addend},
                 sums,
                 {int_attribute("allow_tf32", site_.allowed().allow_tf32)}});
    return sums;
  }

  void rnn(const Ref& x, const Ref& next) {
    StepFormula f;
    const Word hidden = f(function("candidate"), f.input(projected(&x)));
    f.run(build_, hidden, is_live_ ? f.input(hidden_) : "", is_live_, next);
  }

  // The gates are the input's, the output's, the one that forgets, and the candidate.
  void lstm(const Ref& x, const Ref& next) {
    const Ref gates = projected(&x), cell = build_.temporary(AK_F32, state_);
    const auto opened = [&](StepFormula& f, int64_t index, const Word& seen) {
      Word sum = f.input(gate(gates, index));
      if (site_.node.has_input(kPeepholes))
        sum = f("add", sum, f("multiply", f.input(gate(site_.input(kPeepholes), index)), seen));
      return f(function("gate"), sum);
    };
    StepFormula f, g;
    const Word old = f.input(cell_), kept = f("multiply", opened(f, 2, old), old);
    const Word candidate = f(function("candidate"), f.input(gate(gates, 3)));
    f.run(build_, f("add", kept, f("multiply", opened(f, 0, old), candidate)), old, is_live_, cell);
    const Word fresh = g.input(cell_ = cell), shown = g(function("output"), fresh);
    const Word hidden = g("multiply", opened(g, 1, fresh), shown);
    g.run(build_, hidden, is_live_ ? g.input(hidden_) : "", is_live_, next);
  }

  // The gates are the one that updates, the one that resets, and the candidate.
  void gru(const Ref& x, const Ref& next) {
    const Ref sums = projected(nullptr);
    const auto opened = [&](StepFormula& f, int64_t index) {
      const Word own = f.input(gate(x, index));
      return f(function("gate"), f("add", own, f.input(gate(sums, index))));
    };
    StepFormula f;
    Word recalled;
    if (resets_first(site_.node)) {
      const Ref reset = build_.temporary(AK_F32, state_),
                product = build_.temporary(AK_F32, state_);
      StepFormula g;
      const Word share = opened(g, 1);
      g.run(build_, g("multiply", share, g.input(hidden_)), "", std::nullopt, reset);
      build_.call({ak_gemm_op(), {&reset, &site_.input(kCandidateWeights)}, product});
      recalled = f.input(product);
    } else {
      const Word share = opened(f, 1);
      recalled = f("multiply", share, f.input(gate(sums, 2)));
    }
    const Word candidate = f(function("candidate"), f("add", f.input(gate(x, 2)), recalled));
    const Word old = f.input(hidden_), update = opened(f, 0), kept = f("multiply", update, old);
    f.run(build_, f("add", f("multiply", f("subtract", "1", update), candidate), kept), old,
          is_live_, next);
  }

  Site& site_;
  Builder& build_;
  Dims state_;
  Ref hidden_, cell_;
  std::optional<Ref> is_live_;
};

Operator recurrent(const char* name, int inputs) {
  return {name,
          2,
          inputs,
          check_recurrent,
          infer_recurrent,
          [](Site& s) { Recurrence(s).emit(); },
          Operator::kManyOutputs,
          0,
          {int_attribute("reverse", 0), string_attribute("gate", "sigmoid"),
           string_attribute("candidate", "tanh"), string_attribute("output", "tanh")}};
}

}  // namespace

const Operators& recurrent_operators() {
  static const Operators all{recurrent("rnn", kIsLive + 1), recurrent("gru", kCandidateWeights + 1),
                             recurrent("lstm", kPeepholes + 1)};
  return all;
}

}  // namespace autokernel::graph
