#include "support/monitor.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/require.hpp"

namespace edml {

namespace {
// Minimum time between callbacks, each of which may block on Python's global interpreter lock.
constexpr double callback_interval_seconds = 0.05;
}  // namespace

std::string_view name_of(StopReason reason) {
  constexpr std::array names = {"converged",       "stalled",          "target_reached",
                                "iteration_limit", "evaluation_limit", "time_limit",
                                "interrupted",     "callback"};
  return names.at(static_cast<std::size_t>(reason));
}

Monitor::Monitor(Control control)
    : control_(std::move(control)), next_poll_(callback_interval_seconds) {
  require(control_.time_limit >= 0, "time_limit must be a non-negative number of seconds, got ",
          control_.time_limit);
  require(control_.threads >= 0, "threads must be 0 (the default) or more, got ", control_.threads);
}

bool Monitor::should_stop() {
  if (interrupted_) return true;
  const bool should_poll = control_.interrupted && std::this_thread::get_id() == calling_thread_;
  if (should_poll || std::isfinite(control_.time_limit)) {
    const double now = get_elapsed_seconds();
    if (now >= control_.time_limit) timed_out_ = true;
    if (should_poll && now >= next_poll_) {
      next_poll_ = now + callback_interval_seconds;
      if (control_.interrupted()) interrupted_ = true;
    }
  }
  return interrupted_ || timed_out_;
}

StopReason Monitor::get_stop_reason_or(StopReason fallback) const {
  if (interrupted_) return StopReason::Interrupted;
  return timed_out_ ? StopReason::TimeLimit : fallback;
}

void Monitor::throw_if_interrupted() {
  if (should_stop() && interrupted_) throw Interrupted();
}

void Monitor::report_progress(double fraction) {
  if (!control_.progress || std::this_thread::get_id() != calling_thread_) return;
  const double now = get_elapsed_seconds();
  if (now < next_report_ && fraction < 1) return;
  next_report_ = now + callback_interval_seconds;
  progress_ = std::clamp(std::max(fraction, now / (control_.time_limit + 1e-9)), progress_, 1.0);
  control_.progress(progress_);
}

double Monitor::get_remaining_seconds() {
  return should_stop() ? 0 : std::max(control_.time_limit - get_elapsed_seconds(), 0.0);
}

Control make_stage_control(Control control, double start_fraction, double end_fraction) {
  if (control.progress) {
    control.progress = [report = control.progress, start_fraction, end_fraction](double fraction) {
      report(start_fraction + (end_fraction - start_fraction) * fraction);
    };
  }
  return control;
}

}  // namespace edml
