// Enforces the time limit of a Control, and invokes its callbacks, for the duration of one call.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "edml/control.hpp"

namespace edml {

/// Returns `control` with its progress mapped from [0, 1] to [`start_fraction`, `end_fraction`].
Control make_stage_control(Control control, double start_fraction, double end_fraction);

class Monitor {
 public:
  /// Starts the timer. A default `control` never requests a stop.
  explicit Monitor(Control control = {});

  /// Returns true after an interrupt or a timeout, and from then on. Thread-safe; only the
  /// constructing thread polls for interrupts.
  bool should_stop();
  /// Returns Interrupted or TimeLimit if `should_stop` has detected one, and otherwise `fallback`.
  StopReason get_stop_reason_or(StopReason fallback) const;
  /// For calls with no partial result: throws Interrupted, and ignores the time limit.
  void throw_if_interrupted();
  /// Passes the completed `fraction` to the progress callback, rate-limited and non-decreasing.
  void report_progress(double fraction);
  /// Returns the time limit for a later stage of the call, which is 0 after a stop request.
  double get_remaining_seconds();
  int threads() const { return control_.threads; }

 private:
  using Clock = std::chrono::steady_clock;

  Control control_;
  Clock::time_point start_ = Clock::now();
  std::thread::id calling_thread_ = std::this_thread::get_id();
  double next_poll_ = 0;
  double next_report_ = 0;
  double progress_ = 0;
  std::atomic<bool> timed_out_ = false;
  std::atomic<bool> interrupted_ = false;

  double get_elapsed_seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }
};

}  // namespace edml
