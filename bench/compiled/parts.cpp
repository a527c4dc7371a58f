// Each pipeline stage in isolation, on one thread.
#include <benchmark/benchmark.h>

#include "inputs.hpp"

namespace edml::bench {

namespace {

void part_kmeans(benchmark::State& state) {
  const Mixture input(state.range(0), 16, 20);
  while (state.KeepRunning()) kmeans(input.data, {.n_clusters = 20}, one_thread);
}

void part_kernel_kmeans(benchmark::State& state) {
  const Mixture input(state.range(0), 16, 20);
  while (state.KeepRunning()) kernel_kmeans(input.data, {{.n_clusters = 20}}, one_thread);
}

void part_som(benchmark::State& state) {
  const Mixture input(state.range(0), 16, 20);
  while (state.KeepRunning()) som(input.data, {}, one_thread);
}

void part_graph(benchmark::State& state) {
  const Mixture input(state.range(0), 10, 5);
  while (state.KeepRunning()) knn_graph_distances(input.data, 5);
}

void part_index(benchmark::State& state) {
  const Mixture input(10'000, 10, 20, 3'000);
  const auto fit = kmeans(input.data, {.n_clusters = 50});
  const auto hops = knn_graph_distances(fit.centres, 5);
  const auto index = static_cast<IndexKind>(state.range(0));
  while (state.KeepRunning()) smoothed_index(index, input.supervision, fit.labels, hops);
}

void part_fitness(benchmark::State& state) {
  const Mixture input(state.range(0), 10, 5, state.range(0) / 3);
  const Objective objective(input.data, input.supervision);
  const std::vector metrics = {Matrix<double>::identity(10)};
  while (state.KeepRunning()) objective.evaluate(metrics, one_thread);
}

/// The objective is trivial, so this measures the optimiser's overhead.
void part_optimizer(benchmark::State& state) {
  constexpr Index variables = 55, evaluations = 4000;
  const Problem problem = {std::vector<double>(variables, -1), std::vector<double>(variables, 1),
                           [](const Matrix<double>& genes, std::span<double> values) {
                             for (Index i = 0; i < genes.rows(); ++i) values[i] = genes(i, 0);
                           }};
  const OptimizeOptions options = {.method = static_cast<Optimizer>(state.range(0)),
                                   .max_evaluations = evaluations};
  while (state.KeepRunning()) minimize(problem, options);
  state.SetItemsProcessed(state.iterations() * evaluations);
}

BENCHMARK(part_kmeans)->Arg(2'000)->Arg(200'000)->Unit(benchmark::kMillisecond);
BENCHMARK(part_kernel_kmeans)->Arg(2'000)->Arg(50'000)->Unit(benchmark::kMillisecond);
BENCHMARK(part_som)->Arg(2'000)->Arg(50'000)->Unit(benchmark::kMillisecond);
BENCHMARK(part_graph)->Arg(20)->Arg(500)->Unit(benchmark::kMicrosecond);
BENCHMARK(part_index)->DenseRange(0, 3)->Unit(benchmark::kMicrosecond);
BENCHMARK(part_fitness)->Arg(200)->Arg(5'000)->Unit(benchmark::kMicrosecond);
BENCHMARK(part_optimizer)->DenseRange(0, 5)->Unit(benchmark::kMillisecond);

}  // namespace

}  // namespace edml::bench
