#include "benchmarks/contest.h"

#include <CLI/CLI.hpp>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <regex>
#include <thread>

namespace autokernel::benchmarks {
namespace {

using Json = nlohmann::ordered_json;

struct Session {
  std::string filter;
  std::string json_path;
  int rounds = 7;
  double turn_seconds = 0.05;
  std::function<Contender(const Contender&)> record;
  Json notes = Json::object();
  Json results = Json::array();
};

Session& session() {
  static Session only;
  return only;
}

double seconds_per_run(const Contender& contender, int runs) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < runs; ++i) contender.run();
  if (contender.wait) contender.wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
}

// Idle threads spin for a while, OpenBLAS's for a tenth of a second, and would slow the next
// contender down.
void wait_for_idle_threads() {
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(12));
    if (std::clock() - before < CLOCKS_PER_SEC / 1000) return;
  }
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// Each contender's seconds per run, in each round.
std::vector<std::vector<double>> take_turns(const std::vector<Contender>& contenders) {
  std::vector<int> runs;
  for (const Contender& contender : contenders) {
    int count = 1;
    if (!contender.wait) wait_for_idle_threads();
    seconds_per_run(contender, 1);
    double seconds = 0;
    while ((seconds = seconds_per_run(contender, count)) * count < session().turn_seconds / 8)
      count *= 4;
    runs.push_back(static_cast<int>(std::ceil(session().turn_seconds / seconds)));
  }
  std::vector<std::vector<double>> times(contenders.size());
  for (int round = 0; round < session().rounds; ++round) {
    for (size_t i = 0; i < contenders.size(); ++i) {
      if (!contenders[i].wait) wait_for_idle_threads();
      if (runs[i] > 1)
        seconds_per_run(contenders[i], runs[i] / 4 + 1);  // Caches, clocks and sleeping threads.
      times[i].push_back(seconds_per_run(contenders[i], runs[i]) / contenders[i].repeats);
    }
  }
  return times;
}

// Ratios within a round cancel what else the machine was doing at the time.
double ratio(std::vector<double> theirs, const std::vector<double>& ours) {
  for (size_t round = 0; round < ours.size(); ++round) theirs[round] /= ours[round];
  return median(theirs);
}

Json summarise() {
  Json groups = Json::object();
  for (const Json& result : session().results) {
    if (!result.contains("ratio")) continue;
    groups[result["group"].get<std::string>()]["ratios"].push_back(result["ratio"]);
  }
  std::printf("\n%-52s %6s %6s %6s\n", "Our speed over the fastest peer's", "mean", "least",
              "most");
  for (const auto& [name, group] : groups.items()) {
    const std::vector<double> ratios = group["ratios"];
    double logarithm = 0;
    for (const double each : ratios)
      logarithm += std::log(each) / static_cast<double>(ratios.size());
    const auto [least, most] = std::minmax_element(ratios.begin(), ratios.end());
    group = {{"mean", std::exp(logarithm)},
             {"least", *least},
             {"most", *most},
             {"count", ratios.size()}};
    std::printf("%-52s %6.2f %6.2f %6.2f\n", name.c_str(), std::exp(logarithm), *least, *most);
  }
  return groups;
}

void save(const Json& groups) {
  const std::string temporary = session().json_path + ".tmp";
  const Json document{{"format", 1},
                      {"notes", session().notes},
                      {"groups", groups},
                      {"results", session().results}};
  if (!(std::ofstream(temporary) << document.dump(1) << '\n' << std::flush))
    reject("cannot write ", temporary);
  std::filesystem::rename(temporary, session().json_path);
}

std::vector<int> extents_in(const std::string& text, size_t fewest, size_t most) {
  std::vector<int> extents;
  for (const std::string& part : CLI::detail::split(text, 'x')) {
    if (!CLI::detail::lexical_cast(part, extents.emplace_back()) || extents.back() < 1)
      extents.resize(most + 1);
  }
  if (extents.size() < fewest || extents.size() > most)
    reject("\"", text, "\" is not a shape; see --help");
  return extents;
}

int run(int argc, char** argv) {
  std::vector<std::string> products{
      "64x64x64",       "256x256x256",    "640x640x640",   "1024x1024x1024",
      "2048x2048x2048", "4096x4096x4096", "1000x1001x999", "128x3072x768",
      "128x768x3072",   "3136x64x576",    "12544x32x27",   "192x192x192",
      "49x512x4608",    "1x4096x4096",    "8x3200x3200",   "128x128x64x12"};
  std::vector<std::string> images{"768x1280", "1920x1080", "3840x2160", "7680x4320"};
  std::vector<std::string> more_products;
  std::vector<std::string> more_images;
  bool only = false;
  Settings settings;
  CLI::App app("Runs our kernels beside their peers.");
  app.add_option("--filter", session().filter, "A regular expression for the lines to run");
  app.add_option("--shape", more_products, "Another product, as MxNxK or MxNxKxBATCH");
  app.add_option("--image", more_images, "Another RGB image, as WIDTHxHEIGHT");
  app.add_flag("--only", only, "Leave the usual shapes and images out");
  app.add_option("--threads", settings.threads, "CPU thread counts; default: 1 and all")
      ->check(CLI::Range(1, AK_MAX_THREADS));
  app.add_flag("--variants", settings.every_variant,
               "Also time each gemm variant that accepts a shape");
  app.add_option("--rounds", session().rounds)->check(CLI::PositiveNumber)->capture_default_str();
  app.add_option("--turn", session().turn_seconds, "Seconds")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--json", session().json_path, "A file for the results");
  std::vector<std::string> models;
  app.add_option("--model,--chat", models, "For the models' benchmark, and ignored here");
  CLI11_PARSE(app, argc, argv);

  if (only) products = images = {};
  products.insert(products.end(), more_products.begin(), more_products.end());
  images.insert(images.end(), more_images.begin(), more_images.end());
  for (const bool other_layout : {false, true}) {
    for (const std::string& text : products) {
      const std::vector<int> at = extents_in(text, 3, 4);
      settings.products.push_back({at[0], at[1], at[2], at.size() > 3 ? at[3] : 1, other_layout});
    }
    for (const std::string& text : images) {
      const std::vector<int> at = extents_in(text, 2, 2);
      settings.images.push_back({at[0], at[1], other_layout});
    }
  }
  if (settings.threads.empty()) {
    settings.threads = {1, Context(ContextOptions(AK_BACKEND_CPU)).device().compute_units};
    if (settings.threads[1] == 1) settings.threads.pop_back();
  }
  run_benchmarks(settings);
  const Json groups = summarise();
  if (!session().json_path.empty()) save(groups);
  return 0;
}

}  // namespace

std::string ProductShape::name() const {
  return concat(m, "x", n, "x", k, batch > 1 ? concat("x", batch) : "",
                transpose_b ? " nt" : " nn");
}

std::string ImageShape::name() const {
  return concat(width, "x", height, planar ? " planar" : " interleaved");
}

bool wanted(const std::string& group, const std::string& name) {
  return std::regex_search(group + " " + name, std::regex(session().filter));
}

void time_recordings(std::function<Contender(const Contender&)> record) {
  session().record = std::move(record);
}

void hold(const Contest& contest) {
  std::vector<Contender> timed = contest.contenders;
  if (session().record) std::transform(timed.begin(), timed.end(), timed.begin(), session().record);
  const std::vector<std::vector<double>> times = take_turns(timed);
  Json result{{"group", contest.group},
              {"name", contest.name},
              {"kernel", contest.kernel},
              {"unit", contest.unit}};
  std::string rates;
  const std::vector<double>* fastest_peer = nullptr;
  for (size_t i = 0; i < times.size(); ++i) {
    const Contender& contender = contest.contenders[i];
    const double seconds = median(times[i]);
    const double rate =
        std::string_view(contest.unit) == "ns" ? seconds * 1e9 : contest.work / seconds / 1e9;
    result["rates"][contender.name] = rate;
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), rate < 100 ? " %.1f" : " %.0f", rate);
    rates += "  " + contender.name + digits.data();
    if (i == 0 || contender.is_ceiling) continue;
    if (fastest_peer == nullptr || seconds < median(*fastest_peer)) fastest_peer = &times[i];
  }
  std::printf("%s %-22s", contest.group.c_str(), contest.name.c_str());
  if (fastest_peer != nullptr) {
    result["ratio"] = ratio(*fastest_peer, times[0]);
    std::printf(" %5.2f ", result["ratio"].get<double>());
  }
  std::printf("%s %s  %s\n", rates.c_str(), contest.unit, contest.kernel.c_str());
  std::fflush(stdout);
  session().results.push_back(result);
}

void note(const std::string& key, const std::string& value) {
  std::printf("%s: %s\n", key.c_str(), value.c_str());
  session().notes[key] = value;
}

std::optional<Context> open_or_skip(const ContextOptions& options) {
  try {
    return Context(options);
  } catch (const Error& error) {
    std::printf("Skipped: %s\n", error.what());
    return std::nullopt;
  }
}

}  // namespace autokernel::benchmarks

int main(int argc, char** argv) {
  std::array<char, AK_MESSAGE_SIZE> message{};
  int result = 1;
  if (autokernel::capture(message.data(),
                          [&] { result = autokernel::benchmarks::run(argc, argv); }) != AK_OK) {
    std::fprintf(stderr, "%s\n", message.data());
  }
  return result;
}
