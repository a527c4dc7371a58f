// The number of processors available to this process, and thread affinity.
#pragma once

#include <filesystem>
#include <optional>

namespace edml {

/// Returns the minimum CPU quota of the process's cgroup and its ancestors, in processors, rounded
/// up. Reads cgroups v1 and v2 from /proc and /sys under `root`.
std::optional<int> read_cpu_quota(const std::filesystem::path& root = "/");

/// Returns the number of processors in the affinity mask, capped by the CPU quota.
int count_usable_processors();

/// Sets this thread's affinity to the union of the OpenMP places. Under OMP_PROC_BIND, a new thread
/// would otherwise inherit the single place of its parent.
void unpin_thread();

}  // namespace edml
