// A thread pool without a barrier. An OpenMP region ends only when every thread has passed through
// it, so one preempted thread stalls all the others. Here the caller starts on the tasks at once,
// workers join when they are scheduled, and the caller waits only for those that joined. OpenMP
// supplies just the default thread count, so OMP_NUM_THREADS, threadpoolctl and joblib can lower
// it.
#include "support/parallel.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

#include "support/processors.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace edml {

namespace {

constexpr int max_pool_threads = 1024;

/// The thread count of the parallel loop that this thread is running, or 1 outside a loop.
thread_local int active_thread_count = 1;

class ParallelLoop {
 public:
  ParallelLoop(Index task_count, int threads, const std::function<void(Index, int)>& task)
      : task_count_(task_count), thread_count_(threads), task_(task), failed_task_(task_count) {}

  int threads() const { return thread_count_; }

  /// Claims and runs tasks until none remain. An exception cancels the unclaimed tasks.
  void run_tasks(int thread) {
    active_thread_count = thread_count_;
    for (Index i = next_task_++; i < task_count_; i = next_task_++) {
      try {
        task_(i, thread);
      } catch (...) {
        next_task_ = task_count_;
        const std::scoped_lock lock(mutex_);
        if (i < failed_task_) {
          failed_task_ = i;
          exception_ = std::current_exception();
        }
      }
    }
    active_thread_count = 1;
  }

  void rethrow_if_failed() const {
    if (exception_) std::rethrow_exception(exception_);
  }

 private:
  Index task_count_;
  int thread_count_;
  const std::function<void(Index, int)>& task_;
  std::atomic<Index> next_task_ = 0;
  std::mutex mutex_;
  std::exception_ptr exception_;
  Index failed_task_;
};

/// Blocks one thread. It spins before sleeping, as a wake-up takes longer than a short loop.
class SpinWaiter {
 public:
  template <class Predicate, class Pause>
  void wait(Predicate is_ready, Pause pause) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::microseconds spin_duration(300);
    while (!is_ready()) {
      for (const auto deadline = Clock::now() + spin_duration; Clock::now() < deadline; pause()) {
        if (is_ready()) return;
      }
      std::unique_lock lock(mutex_);
      sleeping_ = true;
      if (!is_ready()) wake_condition_.wait(lock, [&] { return !sleeping_; });
      sleeping_ = false;
    }
  }

  /// Call this after making the predicate of `wait` true.
  void wake() {
    if (!sleeping_) return;
    {
      const std::scoped_lock lock(mutex_);
      sleeping_ = false;
    }
    wake_condition_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable wake_condition_;
  std::atomic<bool> sleeping_ = false;
};

/// The workers of one calling thread. Worker i has thread index i + 1; the caller has index 0.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() {
    shutdown_ = true;
    for (Worker& worker : workers_) worker.waiter.wake();
    for (Worker& worker : workers_) worker.thread.join();
  }

  void run(ParallelLoop& loop) {
    add_workers(loop.threads() - 1);
    const int available_slots = std::min(loop.threads() - 1, static_cast<int>(workers_.size()));
    loop_ = &loop;
    state_ = available_slots;
    for (int i = 0; i < available_slots && has_slot(state_, i); ++i) workers_[i].waiter.wake();
    loop.run_tasks(0);
    state_ &= ~slot_mask;
    // Yielding could cost the caller a full time slice. Sleeping frees its core for a late worker.
    caller_waiter_.wait([&] { return state_ == 0; }, [] {});
  }

 private:
  struct Worker {
    SpinWaiter waiter;
    std::thread thread;
  };

  /// The low bits of `state_` count the workers allowed to join, and the high bits those that have.
  static constexpr int joined_increment = 2 * max_pool_threads, slot_mask = joined_increment - 1;
  static bool has_slot(int state, int worker_index) { return worker_index < (state & slot_mask); }

  void add_workers(int worker_count) {
    for (auto i = static_cast<int>(workers_.size()); i < worker_count; ++i) {
      Worker& worker = workers_.emplace_back();
      try {
        worker.thread = std::thread([this, i, &worker] { run_worker(i, worker.waiter); });
      } catch (const std::system_error&) {
        workers_.pop_back();  // at the system's thread limit, continue with the existing workers
        return;
      }
    }
  }

  void run_worker(int worker_index, SpinWaiter& waiter) {
    unpin_thread();
    while (!shutdown_) {
      // Yielding makes a worker on a shared core likely to be preempted between tasks, not in one.
      waiter.wait([&] { return has_slot(state_, worker_index) || shutdown_; },
                  [] { std::this_thread::yield(); });
      int expected_state = state_;
      if (!has_slot(expected_state, worker_index) ||
          !state_.compare_exchange_weak(expected_state, expected_state + joined_increment))
        continue;
      loop_->run_tasks(worker_index + 1);
      state_ &= ~slot_mask;
      if (state_.fetch_sub(joined_increment) == joined_increment) caller_waiter_.wake();
    }
  }

  std::atomic<int> state_ = 0;
  std::atomic<bool> shutdown_ = false;
  ParallelLoop* loop_ = nullptr;
  SpinWaiter caller_waiter_;
  std::deque<Worker> workers_;
};

thread_local std::unique_ptr<ThreadPool> thread_pool;

/// Cached, as callers size their workspaces by `resolve_thread_count` before a loop. 0 if unknown.
std::atomic<int> cached_processor_count = 0;

// A forked child inherits no worker threads, so it leaks the pool instead of joining them.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
  [[maybe_unused]] const ThreadPool* leaked_pool = thread_pool.release();
  cached_processor_count = 0;
});

}  // namespace

int resolve_thread_count(int requested) {
  if (active_thread_count > 1) return 1;
  int default_count = max_pool_threads;
#ifdef _OPENMP
  if (omp_in_parallel() != 0) return 1;
  default_count = std::min(default_count, omp_get_max_threads());
#endif
  if (requested > 0) return std::min(requested, max_pool_threads);
  if (cached_processor_count == 0) cached_processor_count = count_usable_processors();
  return std::min<int>(default_count, cached_processor_count);
}

int get_active_thread_count() { return active_thread_count; }

void run_in_thread_pool(Index task_count, int threads,
                        const std::function<void(Index, int)>& task) {
  ParallelLoop loop(task_count,
                    static_cast<int>(std::min<Index>(resolve_thread_count(threads), task_count)),
                    task);
  if (!thread_pool) thread_pool = std::make_unique<ThreadPool>();
  thread_pool->run(loop);
  loop.rethrow_if_failed();
}

}  // namespace edml
