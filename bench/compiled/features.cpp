// End-to-end fit and predict benchmarks, at the shapes of the interface table in
// docs/performance.md.
#include <benchmark/benchmark.h>

#include <array>

#include "inputs.hpp"

namespace edml::bench {

namespace {

struct Shape {
  Index rows, columns;
  int clusters;
  Index labeled_count;
};
constexpr std::array<Shape, 4> shapes = {
    {{100, 2, 2, 20}, {1'000'000, 16, 10, 1000}, {5'000, 1536, 20, 500}, {50'000, 32, 500, 2500}}};

struct Workload : Mixture {
  int clusters;

  explicit Workload(const benchmark::State& state) : Workload(shapes.at(state.range(0))) {}
  explicit Workload(Shape shape)
      : Mixture(shape.rows, shape.columns, shape.clusters, shape.labeled_count),
        clusters(shape.clusters) {}
};

void feature_guided(benchmark::State& state) {
  const Workload input(state);
  while (state.KeepRunning())
    fit_guided(input.data, input.supervision, {.n_clusters = input.clusters}, one_thread);
}

void feature_edml(benchmark::State& state) {
  const Workload input(state);
  while (state.KeepRunning())
    fit_edml(input.data, input.supervision, {.n_clusters = input.clusters}, one_thread);
}

void feature_kmeans(benchmark::State& state) {
  const Workload input(state);
  while (state.KeepRunning()) kmeans(input.data, {.n_clusters = input.clusters}, one_thread);
}

void feature_predict(benchmark::State& state) {
  const Workload input(state);
  const auto model =
      fit_guided(input.data, input.supervision, {.n_clusters = input.clusters}).model;
  while (state.KeepRunning()) model->predict(input.data, one_thread);
}

BENCHMARK(feature_guided)->DenseRange(0, 3)->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(feature_edml)->DenseRange(0, 3)->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(feature_kmeans)->DenseRange(0, 3)->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(feature_predict)->DenseRange(0, 3)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace

}  // namespace edml::bench
