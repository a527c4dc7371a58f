// The thread count, time limit, progress callback and interrupt state of one library call.
#pragma once

#include "convert.hpp"
#include "edml/control.hpp"

namespace edml::bindings {

/// An exception from a signal handler, such as KeyboardInterrupt, requests a cooperative stop. A
/// fit returns its best result so far, and Python calls `rethrow` after storing it.
class ExecutionContext {
 public:
  ExecutionContext(int threads, std::optional<double> time_limit, py::object progress);
  ExecutionContext(const ExecutionContext&) = delete;
  ExecutionContext& operator=(const ExecutionContext&) = delete;

  const Control& control() const { return control_; }
  void rethrow();

  /// Runs `work` without the GIL, for calls that have no partial result: an interrupt is raised.
  template <class Work>
  auto run_to_completion(Work&& work) {
    try {
      return run_without_gil(work);
    } catch (const Interrupted&) {
      rethrow();
      throw;
    }
  }

  /// Runs a Python callback, with the GIL held. A KeyboardInterrupt in it requests a stop.
  template <class Work>
  void guard_interrupt(Work&& work) {
    try {
      work();
    } catch (py::error_already_set& error) {
      if (!error.matches(PyExc_KeyboardInterrupt)) throw;
      pending_error_ = std::move(error);
    }
  }
  bool interrupted() const { return pending_error_.has_value(); }

 private:
  Control control_;
  py::object progress_;
  std::optional<py::error_already_set> pending_error_;
};

}  // namespace edml::bindings
