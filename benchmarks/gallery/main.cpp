// The gallery on the CPU, beside plain loops, Halide's autoschedulers and our own schedules.
#include <CLI/CLI.hpp>
#include <filesystem>
#include <fstream>
#include <list>
#include <nlohmann/json.hpp>

#include "benchmarks/contest.h"
#include "benchmarks/gallery/plain_loops.h"

namespace autokernel::benchmarks {
namespace {

class Case {
 public:
  // `shapes` is such as "512x4096 4096".
  Case(const Context& context, const ak_op* op, const std::vector<std::string>& types,
       const std::string& shapes)
      : context_(context),
        op_(op),
        name_(concat(op->name, " ", shapes.substr(0, shapes.find(' ')))) {
    const std::map<std::string, DLDataType> by_name{
        {"f32", AK_F32}, {"u8", AK_U8}, {"i8", AK_I8}, {"i32", AK_I32}};
    for (const std::string& text : CLI::detail::split(shapes, ' ')) {
      Shape shape;
      for (const std::string& extent : CLI::detail::split(text, 'x'))
        shape.push_back(std::stoll(extent));
      const size_t i = inputs_.size();
      inputs_.push_back(data_.emplace_back(context, by_name.at(types.at(i)), shape, i + 1).device);
      arguments_.inputs.emplace_back(inputs_.back());
    }
    const Tensor output = infer(op, arguments_)[0];
    arguments_.outputs = {data_.emplace_back(context, output.dtype, shape_of(output), 0).device};
  }

  void beside_plain_loop(const std::string& group) {
    const PlainLoop loop = plain_loops().at(op_->name);
    compete(group, {{"plain loop", [&] { loop(inputs_, arguments_.outputs[0]); }}});
  }

  // An autoscheduler that found no schedule has left no library.
  void beside_autoschedulers(const std::string& group) {
    std::list<Ours> plans;
    std::vector<Contender> peers;
    for (const auto& folder : std::filesystem::directory_iterator(AUTOSCHEDULED_PATH)) {
      const auto library = folder.path() / concat("lib", op_->name, ".so");
      if (!exists(library) || !wanted(group, name_)) continue;
      const Registry registry;
      registry.load(library);
      Arguments own = arguments_;
      own.variant = "fast";
      if (!supports(context_, registry.find(op_->name), own)) continue;
      peers.push_back(plans.emplace_back(context_, registry.find(op_->name), own)
                          .contender(folder.path().filename()));
    }
    if (!peers.empty()) compete(group, peers);
  }

  void beside_builtin(const std::string& group, const ak_op* builtin) {
    const Ours own(context_, builtin, arguments_);
    compete(group, {own.contender(builtin->name)});
  }

 private:
  std::vector<double> result_of(const Contender& contender) {
    Data& output = data_.back();
    output.fetch_result_of(contender);
    std::vector<double> values;
    for_each_index(output.host,
                   [&](const Index& at) { values.push_back(read_element(output.host, at)); });
    return values;
  }

  void compete(const std::string& group, const std::vector<Contender>& peers) {
    if (!wanted(group, name_)) return;
    const Ours ours(context_, op_, arguments_);
    std::vector<Contender> all{ours.contender()};
    const std::vector<double> result = result_of(all[0]);
    double largest = 0;
    for (const double value : result) largest = std::max(largest, std::fabs(value));
    const DLDataType type = arguments_.outputs[0].dtype;
    // A plain sum of a million terms is no nearer than that.
    const double allowed = is_real(type) ? 1e-3 * largest : type.bits == 8 ? 1 : 0;
    for (const Contender& peer : peers) {
      const std::vector<double> theirs = result_of(all.emplace_back(peer));
      for (size_t i = 0; i < result.size(); ++i) {
        if (!(std::fabs(result[i] - theirs[i]) <= allowed))
          reject(name_, ": element ", i, " is ", result[i], ", and ", peer.name, " gives ",
                 theirs[i]);
      }
    }
    hold({group, name_, "ns", 1, all});
  }

  Context context_;
  const ak_op* op_;
  std::string name_;
  std::list<Data> data_;
  std::vector<Tensor> inputs_;
  Arguments arguments_;
};

}  // namespace

void run_benchmarks(const Settings& settings) {
  const std::map<std::string, const ak_op*> builtins{{"row_softmax", ak_softmax_op()},
                                                     {"row_layer_norm", ak_layer_norm_op()},
                                                     {"sharpen_pixels", ak_sharpen_op()}};
  const Registry gallery;
  gallery.load(GALLERY_PATH);
  const auto cases = nlohmann::ordered_json::parse(std::ifstream(CASES_PATH));
  for (const int threads : settings.threads) {
    ContextOptions options(AK_BACKEND_CPU);
    options.threads = threads;
    const Context context(options);
    if (threads == settings.threads[0]) note("device", context.device().name);
    const std::string group = concat("gallery cpu x", threads, " vs ");
    for (const auto& [name, entry] : cases.items()) {
      for (const auto& shapes : entry["shapes"]) {
        Case one(context, gallery.find(name), entry["types"], shapes);
        if (threads == 1) one.beside_plain_loop(group + "plain loop");
        if (shapes == entry["shapes"][0]) one.beside_autoschedulers(group + "autoschedulers");
        if (builtins.count(name) > 0) one.beside_builtin(group + "built-in", builtins.at(name));
      }
    }
  }
}

}  // namespace autokernel::benchmarks
