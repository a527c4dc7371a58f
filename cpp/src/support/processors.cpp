#include "support/processors.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __linux__
#include <sched.h>
#endif

namespace edml {

namespace {

namespace fs = std::filesystem;

bool has_cpu_controller(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// Parses lines of "hierarchy_id:controllers:path". The cgroup v2 line lists no controllers.
std::optional<fs::path> read_process_cgroup(const fs::path& root, bool is_v2) {
  std::ifstream file(root / "proc/self/cgroup");
  std::string hierarchy_id, controllers, path;
  while (std::getline(file, hierarchy_id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (is_v2 ? controllers.empty() : has_cpu_controller(controllers)) return path;
  }
  return std::nullopt;
}

/// Returns nullopt for an unlimited quota, which is "max" in cgroup v2 and -1 in v1.
std::optional<int> read_directory_quota(const fs::path& directory, bool is_v2) {
  double quota = 0, period = 0;
  if (is_v2) {
    std::ifstream(directory / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(directory / "cpu.cfs_quota_us") >> quota;
    std::ifstream(directory / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min(std::ceil(quota / period), 1e6));
}

}  // namespace

std::optional<int> read_cpu_quota(const fs::path& root) {
  std::optional<int> min_quota;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string skipped, mount_root, mount_point, type, options;
    fields >> skipped >> skipped >> skipped >> mount_root >> mount_point;
    while (fields && skipped != "-") fields >> skipped;
    fields >> type >> skipped >> options;
    const bool is_v2 = type == "cgroup2";
    if (!is_v2 && (type != "cgroup" || !has_cpu_controller(options))) continue;
    const auto cgroup = read_process_cgroup(root, is_v2);
    if (!cgroup) continue;

    // A container's mount exposes only the subtree at `mount_root`.
    std::vector directories = {root / fs::path(mount_point).relative_path()};
    for (const auto& component : cgroup->lexically_relative(mount_root)) {
      if (component == "..") break;
      directories.push_back(directories.back() / component);
    }
    for (const auto& directory : directories) {
      const auto quota = read_directory_quota(directory, is_v2);
      if (quota && (!min_quota || *quota < *min_quota)) min_quota = quota;
    }
  }
  return min_quota;
}

int count_usable_processors() {
#ifdef _OPENMP
  const int processors = omp_get_num_procs();
#else
  const auto processors = static_cast<int>(std::thread::hardware_concurrency());
#endif
  return std::max(1, std::min(processors, read_cpu_quota().value_or(processors)));
}

void unpin_thread() {
#if defined(_OPENMP) && defined(__linux__)
  cpu_set_t mask = {};
  for (int openmp_place = 0; openmp_place < omp_get_num_places(); ++openmp_place) {
    std::vector<int> processors(omp_get_place_num_procs(openmp_place));
    omp_get_place_proc_ids(openmp_place, processors.data());
    for (const int processor : processors) CPU_SET(processor, &mask);
  }
  if (CPU_COUNT(&mask) > 0) sched_setaffinity(0, sizeof mask, &mask);
#endif
}

}  // namespace edml
