#include "runtime/backends/cuda/graph.h"

#include <mutex>

#include "runtime/backends/cuda/cuda_device.h"

namespace autokernel::runtime::cuda {
namespace {

class Graph final : public Recording {
 public:
  Graph(std::shared_ptr<DriverContext> context, Handle stream,
        const std::function<void(Device&)>& enqueue)
      : context_(std::move(context)), api_(context_->api()), stream_(stream) {
    // On a stream of its own, so that other threads' work is not captured too.
    const std::unique_ptr<Device> recorder = make_device(context_, std::nullopt);
    Handle captured = recorder->handles().queue;
    context_->enter([&] {
      const RelaxedCapture relaxed(api_);
      api_.check(api_.begin_capture(captured, kCaptureModeRelaxed), "cuStreamBeginCapture");
      std::array<char, AK_MESSAGE_SIZE> message{};
      const ak_status status = capture(message.data(), [&] { enqueue(*recorder); });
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
  const std::shared_ptr<DriverContext> context_;
  const Api& api_;
  Handle stream_;
  Handle executable_ = nullptr;
  std::mutex mutex_;
};

}  // namespace

std::unique_ptr<Recording> record_graph(const std::shared_ptr<DriverContext>& context,
                                        Handle stream,
                                        const std::function<void(Device&)>& enqueue) {
  return std::make_unique<Graph>(context, stream, enqueue);
}

}  // namespace autokernel::runtime::cuda
