#include "src/graph/plan/binding.h"

namespace autokernel::graph {

namespace {

// The values whose shapes, or whose nodes' inputs, can change what the node asks for.
void list_shapes_read(const Graph& graph, const Node& node, IndexLists& list) {
  for (const int input : node.inputs) {
    if (input != kAbsent && graph.values[input].is_known) list.add(input);
  }
  for (int output : node.outputs) {
    list.add(output);
    while (const Node* reader = graph.values[output].home) list.add(output = reader->outputs[0]);
  }
  for (const Node& part : node.parts) list_shapes_read(graph, part, list);
}

bool is_same_ref(const Ref& a, const Ref& b) {
  return a.block == b.block && a.data == b.data && a.byte_offset == b.byte_offset &&
         same_shape(a, b) && std::equal(a.strides, a.strides + a.rank, b.strides);
}

}  // namespace

std::unique_ptr<Binding> Binding::of(const Program& program) {
  return std::unique_ptr<Binding>(new Binding(program, std::make_unique<Inference>(program)));
}

Binding::Binding(const Program& program, std::unique_ptr<Inference> inference)
    : Builder(inference->shapes),
      program_(program),
      inference_(std::move(inference)),
      traces_(program.graph.nodes.size()) {
  for (const Node& node : program.graph.nodes) {
    list_shapes_read(program.graph, node, shapes_read_);
    shapes_read_.end_list();
  }
}

void Binding::bind(const std::vector<Tensor>& inputs) {
  const Graph& graph = program_.graph;
  is_in_step_ = std::exchange(is_whole_, false);
  inference_->update(inputs);
  counts_ = {};
  ref_of_.assign(graph.values.size(), kAbsent);
  table_.clear();
  starts.clear();
  for (Block& block : schedule_.blocks) block = {block.bytes};
  write(kBlocks, schedule_.blocks, {0, Block::kTable});
  for (size_t i = 0; i < inputs.size(); ++i) {
    set_ref(graph.inputs[i], {relocated(inputs[i], Tensor()), counts_[kBlocks]});
    write(kBlocks, schedule_.blocks, {0, Block::kFirstInput + static_cast<int>(i)});
  }
  try {
    for (size_t i = 0; i < traces_.size(); ++i) bind_node(i);
    for (size_t i = 0; i < graph.outputs.size(); ++i) give_output(i);
  } catch (const Error& error) {
    plans_.keep_only({});
    graph.blame(source_, error);
  }
  schedule_.blocks.resize(counts_[kBlocks]);
  schedule_.steps.resize(counts_[kSteps]);
  schedule_.operands.resize(counts_[kOperands]);
  emitted_.resize(counts_[kEmitted]);
  plans_.keep_only(schedule_.steps);
  // CUDA overlaps small kernels, unless one takes over the other's memory.
  const bool overlaps = program_.target.on_cuda();
  schedule_.place_blocks(overlaps ? 2 << 20 : 0);
  upload_table();
  is_whole_ = true;
}

void Binding::bind_node(size_t index) {
  Trace& trace = traces_[index];
  if (is_in_step_ && !trace.uses_table &&
      !shapes_read_.any_of(index, [&](int value) { return inference_->has_touched(value); }) &&
      std::none_of(reads_.data() + counts_[kReads], reads_.data() + trace.end[kReads],
                   [&](int ref) { return notes_[ref].has_changed; })) {
    for (int ref = counts_[kRefs]; ref < trace.end[kRefs]; ++ref) {
      ref_of_[notes_[ref].value] = ref;
      notes_[ref].has_changed = false;
    }
    counts_ = trace.end;
    return;
  }
  first_own_ref_ = counts_[kRefs];
  uses_table_ = false;
  emit(program_.graph.nodes[index]);
  is_in_step_ = is_in_step_ && counts_ == trace.end;
  trace = {counts_, uses_table_};
}

Tensor Binding::output(size_t index) const {
  const int value = program_.graph.outputs[index];
  return laid_out(program_.graph.values[value].type, std::as_const(shapes_)[value]);
}

void Binding::give_output(size_t index) {
  source_ = program_.writers[index];
  first_own_ref_ = 0;
  const Graph& graph = program_.graph;
  Ref result = ref(graph.outputs[index]);
  if (const Value& value = graph.values[graph.outputs[index]]; value.stored)
    result = as_type(result, value.type);
  if (result.block == kAbsent || schedule_.blocks[result.block].base != Block::kWorkspace ||
      !is_dense(result) || dense_bytes(result) != schedule_.blocks[result.block].bytes) {
    const Ref source = result;
    result = temporary(source.dtype, Dims(source), {});
    copy(source, result);
  }
  schedule_.blocks[result.block].base =
      Block::kFirstInput + static_cast<int>(graph.inputs.size() + index);
}

void Binding::upload_table() {
  if (table_.empty()) return;
  const auto bytes = static_cast<int64_t>(table_.size());
  const Context& context = program_.target.context;
  if (!table_memory_ || table_memory_->shape[0] < bytes)
    table_memory_.emplace(context, AK_U8, Shape{std::min<int64_t>(2 * bytes, bytes + (1 << 20))});
  context.copy(Tensor(table_.data(), AK_U8, {bytes}), table_memory_->sliced(0, 0, bytes));
}

void Binding::emit(const Node& node) {
  source_ = node.source;
  const int earlier = counts_[kEmitted];
  Builder::emit(node);
  if (counts_[kEmitted] == earlier) write(kEmitted, emitted_, &node);
}

const Ref* Binding::read(int value) {
  const int index = ref_of_[value];
  if (index == kAbsent) return nullptr;
  if (index < first_own_ref_) write(kReads, reads_, index);
  return &refs_[index];
}

const Ref& Binding::ref(int value) {
  if (const Ref* found = read(value)) return *found;
  const Tensor* placed = program_.graph.values[value].placed.get();
  return set_ref(value, placed != nullptr ? Ref(*placed, kAbsent) : table(*shapes_.known(value)));
}

const Ref& Binding::set_ref(int value, const Ref& ref) {
  const auto index = static_cast<size_t>(ref_of_[value] = counts_[kRefs]);
  if (index == notes_.size()) notes_.push_back({kAbsent, true});
  is_in_step_ = is_in_step_ && notes_[index].value == value;
  notes_[index] = {value, !is_in_step_ || !is_same_ref(refs_[index], ref)};
  return write(kRefs, refs_, ref);
}

const Ref& Binding::place(int value, const Order& order) {
  const Ref* found = read(value);
  return found != nullptr ? *found : Builder::place(value, order);
}

Ref Binding::temporary(DLDataType type, const Dims& shape, const Order& order) {
  const Ref result(laid_out(type, shape, order), counts_[kBlocks]);
  write(kBlocks, schedule_.blocks, {dense_bytes(result)});
  return result;
}

Ref Binding::table(const Array& elements) {
  uses_table_ = true;
  const Tensor bytes = span_bytes(elements);
  Tensor copy;
  copy.byte_offset = table_.size();
  table_.insert(table_.end(), element_address(bytes), element_address(bytes, bytes.shape[0]));
  table_.resize((table_.size() + 63) / 64 * 64);
  return {relocated(elements, copy), 0};
}

void Binding::record(const Call& call) {
  Schedule::Step step{&plans_.plan_for(program_.target.context, call),
                      source_,
                      counts_[kOperands],
                      0,
                      reusable_input(call),
                      call.is_needless_in_place};
  for (int i = 0; i < call.op->input_count + call.output_count; ++i) {
    const Ref* operand = call.operands[i];
    if (operand == nullptr) continue;
    write(kOperands, schedule_.operands, {operand->block, {operand->data, operand->byte_offset}});
    ++step.operand_count;
  }
  write(kSteps, schedule_.steps, step);
}

int Binding::reusable_input(const Call& call) const {
  const auto first = call.operands.begin(), last = first + call.op->input_count;
  const Ref& result = **last;
  if (call.output_count != 1 || schedule_.blocks[result.block].bytes != dense_bytes(result))
    return kAbsent;
  for (int i = 0; i < call.op->input_count; ++i) {
    const Ref* input = call.operands[i];
    if (input == nullptr || input->block == kAbsent ||
        (call.op->inputs[i].flags & AK_OPERAND_IN_PLACE) == 0)
      continue;
    const auto shares_it = [&](const Ref* other) {
      return other != nullptr && other->block == input->block;
    };
    if (same_type(input->dtype, result.dtype) && same_shape(*input, result) &&
        is_dense(permuted(*input, order_of(result))) && std::count_if(first, last, shares_it) == 1)
      return input->block;
  }
  return kAbsent;
}

}  // namespace autokernel::graph
