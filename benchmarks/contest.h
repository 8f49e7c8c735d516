// Times our kernel and its peers in turns, in one run, and reports the ratio to the fastest peer.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "autokernel/autokernel.hpp"

namespace autokernel::benchmarks {

struct Contender {
  std::string name;
  std::function<void()> run;     // May only enqueue.
  std::function<void()> wait{};  // Null if `run` returns finished.

  // For a limit, such as a plain copy, that is shown beside the peers and is not one of them.
  bool is_ceiling = false;
  int repeats = 1;  // Of the work, in each run.
};

struct Contest {
  std::string group;  // Contests whose ratios are averaged together.
  std::string name;
  const char* unit;  // Billions of `work` a second; or "ns" for the time of a run.
  double work;
  std::vector<Contender> contenders;  // The first is ours.
  std::string kernel{};
};

// Row-major matrices: `batch` of (m, k) times (k, n).
struct ProductShape {
  int m;
  int n;
  int k;
  int batch = 1;
  bool transpose_b = false;

  double operations() const { return 2.0 * batch * m * n * k; }
  std::string name() const;
};

struct ImageShape {
  int width;
  int height;
  bool planar = false;

  std::string name() const;
};

struct Settings {
  std::vector<ProductShape> products;
  std::vector<ImageShape> images;
  std::vector<int> threads;
  bool every_variant = false;
};

// What each program defines.
void run_benchmarks(const Settings& settings);

// Whether the command line's filter takes "<group> <name>".
bool wanted(const std::string& group, const std::string& name);

// Runs it, prints it and records it.
void hold(const Contest& contest);

// Later contests time what `record` makes of each contender. Null times the contenders themselves.
void time_recordings(std::function<Contender(const Contender&)> record);

// Names the hardware, or a peer's version, in the results.
void note(const std::string& key, const std::string& value);

// Null, with a line that says why, if the device is missing.
std::optional<Context> open_or_skip(const ContextOptions& options);

// Our side of a contest: a prepared plan.
class Ours {
 public:
  Ours(const Context& context, const ak_op* op, const Arguments& arguments);

  Contender contender(const std::string& name = "ours") const;
  std::string kernel() const;

 private:
  Context context_;
  Plan plan_;
  std::vector<ak_address> addresses_;
  mutable std::vector<char> scratch_;
};

// Random elements on the host, and their twin on a context's device.
struct Data {
  Data(const Context& owner, DLDataType type, const Shape& shape, unsigned seed);

  // Overwrites the device's copy, runs the contender, and brings the result to the host.
  void fetch_result_of(const Contender& contender);

  template <class T>
  T* on_host() const {
    return static_cast<T*>(host.data);
  }

  Context context;
  std::vector<uint32_t> memory;
  Tensor host;
  DeviceTensor device;
};

}  // namespace autokernel::benchmarks
