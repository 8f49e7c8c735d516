#include "runtime/backends/cuda/graph.h"

#include <mutex>
#include <numeric>
#include <set>

#include "runtime/backends/cuda/cuda_device.h"

namespace autokernel::runtime::cuda {
namespace {

class Graph final : public Recording {
 public:
  Graph(std::shared_ptr<DriverContext> context, Handle stream, const Branches& work)
      : context_(std::move(context)), api_(context_->api()), stream_(stream) {
    // On a stream of its own, so that other threads' work is not captured too.
    const std::unique_ptr<Device> recorder = make_device(context_, std::nullopt);
    Handle captured = recorder->handles().queue;
    context_->enter([&] {
      const RelaxedCapture relaxed(api_);
      api_.check(api_.begin_capture(captured, kCaptureModeRelaxed), "cuStreamBeginCapture");
      std::array<char, AK_MESSAGE_SIZE> message{};
      const ak_status status = capture(message.data(), [&] { enqueue(work, *recorder); });
      Handle graph = nullptr;
      const Result ended = api_.end_capture(captured, &graph);
      const std::unique_ptr<void, Result (*)(Handle)> owned(graph, api_.graph_destroy);
      if (status != AK_OK) fail(status, message.data());
      api_.check(ended, "cuStreamEndCapture");
      api_.check(api_.graph_instantiate(&executable_, graph, nullptr, nullptr, 0),
                 "cuGraphInstantiate");
    });
  }

  ~Graph() override {
    context_->enter_quietly([&] { api_.executable_destroy(executable_); });
  }

  void replay() override {
    const std::lock_guard lock(mutex_);  // The driver does not guard a graph.
    context_->enter([&] { api_.check(api_.graph_launch(executable_, stream_), "cuGraphLaunch"); });
  }

 private:
  void enqueue(const Branches& work, Device& recorder) const {
    const size_t count = work.dependencies.size();
    if (api_.set_dependencies == nullptr) {
      for (size_t part = 0; part < count; ++part) work.enqueue(recorder, part);
      return;
    }
    Handle stream = recorder.handles().queue;
    std::vector<std::vector<Handle>> last_nodes(count);
    const auto follow = [&](const std::vector<int>& parts) {
      std::set<Handle> distinct;
      for (const int part : parts)
        distinct.insert(last_nodes[part].begin(), last_nodes[part].end());
      std::vector<Handle> nodes(distinct.begin(), distinct.end());
      api_.check(api_.set_dependencies(stream, nodes.data(), nodes.size(), kReplaceDependencies),
                 "cuStreamUpdateCaptureDependencies");
    };
    for (size_t part = 0; part < count; ++part) {
      follow(work.dependencies[part]);
      work.enqueue(recorder, part);
      int status = 0;
      const Handle* nodes = nullptr;
      size_t node_count = 0;
      api_.check(api_.capture_info(stream, &status, nullptr, nullptr, &nodes, &node_count),
                 "cuStreamGetCaptureInfo");
      last_nodes[part].assign(nodes, nodes + node_count);
    }
    // A capture may end only with all its branches joined.
    std::vector<int> all(count);
    std::iota(all.begin(), all.end(), 0);
    follow(all);
  }

  const std::shared_ptr<DriverContext> context_;
  const Api& api_;
  Handle stream_;
  Handle executable_ = nullptr;
  std::mutex mutex_;
};

}  // namespace

std::unique_ptr<Recording> record_graph(const std::shared_ptr<DriverContext>& context,
                                        Handle stream, const Branches& work) {
  return std::make_unique<Graph>(context, stream, work);
}

}  // namespace autokernel::runtime::cuda
