// The hot SIMD kernels, with their throughput as a fraction of the core's measured peak.
#include <benchmark/benchmark.h>

#include "inputs.hpp"
#include "simd/center_search.hpp"

namespace edml::bench {

namespace {

constexpr Index block_row_count = 960;

/// Counts a multiply and an add per column, for each pair of a row and a reference point.
void report_throughput(benchmark::State& state) {
  const auto flops = static_cast<double>(2 * block_row_count * state.range(0) * state.range(1));
  constexpr auto per_second = benchmark::Counter::kIsIterationInvariantRate;
  state.counters["flops"] = {flops, per_second};
  state.counters["share_of_peak"] = {flops / measure_peak_flops(), per_second};
}

struct Operands {
  Points rows, references;

  explicit Operands(const benchmark::State& state) {
    const Mixture mixture(block_row_count + state.range(1), state.range(0), state.range(1));
    rows = Points(DataView(mixture.data).slice(0, block_row_count));
    references = Points(DataView(mixture.data).slice(block_row_count, state.range(1)));
  }
};

void kernel_transform(benchmark::State& state) {
  const Operands input(state);
  const LinearMap projection(Matrix<double>(state.range(1), state.range(0), 0.5));
  Points out;
  while (state.KeepRunning()) projection.apply(input.rows, out);
  report_throughput(state);
}

void kernel_nearest(benchmark::State& state) {
  const Operands input(state);
  CenterSearch search;
  search.assign(input.references);
  Labels out(block_row_count);
  while (state.KeepRunning()) search.assign_labels(input.rows, out.data());
  report_throughput(state);
}

void kernel_rbf(benchmark::State& state) {
  const Operands input(state);
  Matrix<float> out(block_row_count, state.range(1));
  while (state.KeepRunning()) {
    compute_pairwise({simd::PairFunctionKind::Rbf, 0.1F, 0, 0}, input.rows, input.references,
                     out.data(), out.cols());
  }
  report_throughput(state);
}

// The arguments are the columns, then the outputs, centres or landmarks.
BENCHMARK(kernel_transform)->Args({16, 16})->Args({384, 64});
BENCHMARK(kernel_nearest)
    ->Args({4, 20})
    ->Args({10, 20})
    ->Args({16, 26})
    ->Args({32, 100})
    ->Args({384, 100});
BENCHMARK(kernel_rbf)->Args({10, 256})->Args({64, 256});

}  // namespace

}  // namespace edml::bench
