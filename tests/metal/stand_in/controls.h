// What tests may set in the stand-in for Metal, and read from it.
#pragma once

#include <atomic>
#include <string>

namespace stand_in {

struct Settings {
  int devices = 1;  // The first of several is a low-power one.
  bool unified_memory = true;
  bool is_old = false;  // Lacks what came with macOS 10.15.
  unsigned long group_threads = 1024;
  unsigned long pipeline_threads = 1024;
  unsigned long group_memory = 32768;

  std::string failing;  // The method with this selector gives nil.
  bool dispatches_fail = false;
  bool is_in_background = false;  // iOS then refuses what is committed.

  // A planted fault: a regular expression, and what replaces it in each source.
  std::string pattern;
  std::string replacement;
};

struct Controls : Settings {
  std::atomic<int> live_objects = 0;  // Devices and classes aside.
  std::atomic<int> compilations = 0;
  std::atomic<int> pipelines = 0;
};

}  // namespace stand_in
