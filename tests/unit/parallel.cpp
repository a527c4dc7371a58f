#include "support/parallel.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <latch>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "support/processors.hpp"

using namespace edml;

namespace {

/// Returns the CPU quota of a mock root directory that contains `files`, or 0 if there is none.
int read_mock_quota(const std::map<std::string, std::string>& files) {
  const auto root =
      std::filesystem::temp_directory_path() / ("edml-quota-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const auto quota = read_cpu_quota(root);
  std::filesystem::remove_all(root);
  return quota.value_or(0);
}

}  // namespace

TEST_CASE("a cgroup v2 quota is the minimum over the cgroup and its ancestors, rounded up") {
  const auto read_quota = [](const char* parent, const char* child) {
    return read_mock_quota(
        {{"proc/self/mountinfo", "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"},
         {"proc/self/cgroup", "0::/pods/a:b"},
         {"sys/fs/cgroup/pods/cpu.max", parent},
         {"sys/fs/cgroup/pods/a:b/cpu.max", child},
         {"sys/fs/cgroup/pods/other/cpu.max", "100000 100000"}});
  };
  CHECK(read_quota("max 100000", "max 100000") == 0);
  CHECK(read_quota("max 100000", "250000 100000") == 3);
  CHECK(read_quota("200000 100000", "400000 50000") == 2);
  CHECK(read_quota("800000 100000", "1000 100000") == 1);
  CHECK(read_quota("", "100000 0") == 0);
}

TEST_CASE("a cgroup v1 quota is read in a container that mounts only its subtree") {
  const auto read_quota = [](const char* microseconds) {
    return read_mock_quota(
        {{"proc/self/mountinfo",
          "40 36 0:31 /box/7 /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
          "41 36 0:32 /box/7 /sys/fs/cgroup/both ro - cgroup cgroup rw,cpu,cpuacct\n"
          "42 36 0:33 / /sys/fs/cgroup/unified ro - cgroup2 cgroup2 rw"},
         {"proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/box/7/job\n0::/"},
         {"sys/fs/cgroup/both/job/cpu.cfs_quota_us", microseconds},
         {"sys/fs/cgroup/both/job/cpu.cfs_period_us", "100000"}});
  };
  CHECK(read_quota("400000") == 4);
  CHECK(read_quota("-1") == 0);
  CHECK(read_mock_quota({}) == 0);
}

TEST_CASE("the processor count caps the default thread count, but not an explicit one") {
  CHECK(resolve_thread_count(0) <= count_usable_processors());
  CHECK(resolve_thread_count(count_usable_processors() + 1) == count_usable_processors() + 1);
}

TEST_CASE("every task runs once, and concurrent tasks have distinct thread indices") {
  std::atomic<int> collision_count = 0;
  for (int round = 0; round < 3000; ++round) {
    const int threads = 2 + round % 4;
    std::vector<int> run_counts(round % 23);
    std::vector<std::atomic<int>> busy(threads);
    parallel_for(std::ssize(run_counts), threads, [&](Index i, int thread) {
      collision_count += busy.at(thread)++;
      ++run_counts[i];
      if (round % 100 == 0) std::this_thread::yield();
      --busy[thread];
    });
    REQUIRE(std::ranges::count(run_counts, 1) == std::ssize(run_counts));
  }
  CHECK(collision_count == 0);
}

TEST_CASE("sleeping workers wake, and a nested loop gets one thread") {
  for (int round = 0; round < 3; ++round) {
    std::latch all_started(3);
    std::atomic<int> nested_thread_sum = 0, active_thread_sum = 0;
    parallel_for(3, 3, [&](Index, int) {
      all_started.arrive_and_wait();
      nested_thread_sum += resolve_thread_count(4);
      active_thread_sum += get_active_thread_count();
    });
    CHECK(nested_thread_sum == 3);
    CHECK(active_thread_sum == 9);
    CHECK(get_active_thread_count() == 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

TEST_CASE("the exception of the lowest failing task index is rethrown") {
  const auto throw_from_task_40 = [](Index i, int) {
    if (i >= 40) throw std::runtime_error(std::to_string(i));
  };
  CHECK_THROWS_WITH(parallel_for(100, 3, throw_from_task_40), "40");
}
