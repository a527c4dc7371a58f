// All threads start here. To keep results independent of the thread count, partition work by its
// size only, and combine partial results in task order.
#pragma once

#include <algorithm>
#include <functional>

#include "edml/matrix.hpp"

namespace edml {

/// Returns the thread count to use: `requested`, the default if that is 0, or 1 in a nested call.
int resolve_thread_count(int requested);

/// Returns the thread count of the enclosing parallel loop, or 1 outside a loop.
int get_active_thread_count();

/// The multi-threaded path of `parallel_for`.
void run_in_thread_pool(Index task_count, int threads, const std::function<void(Index, int)>& task);

/// Calls `task(i, thread)` for each i in [0, task_count), with `thread` less than
/// `resolve_thread_count(threads)`. Rethrows the exception of the failing task with the lowest i.
template <class Task>
void parallel_for(Index task_count, int threads, Task&& task) {
  if (task_count > 1 && threads != 1 && resolve_thread_count(threads) > 1) {
    run_in_thread_pool(task_count, threads, std::ref(task));
  } else {
    for (Index i = 0; i < task_count; ++i) task(i, 0);
  }
}

constexpr Index ceil_div(Index dividend, Index divisor) {
  return (dividend + divisor - 1) / divisor;
}

/// Calls `task(first, count, thread)` for consecutive blocks that cover `item_count` items.
template <class Task>
void parallel_blocks(Index item_count, Index block_size, int threads, Task&& task) {
  parallel_for(ceil_div(item_count, block_size), threads, [&](Index i, int thread) {
    task(i * block_size, std::min(block_size, item_count - i * block_size), thread);
  });
}

/// Returns the row count of a cache-sized block: a multiple of 96, from 96 to 1920.
constexpr Index get_rows_per_block(Index column_count) {
  return std::clamp<Index>(32768 / column_count / 96, 1, 20) * 96;
}

}  // namespace edml
