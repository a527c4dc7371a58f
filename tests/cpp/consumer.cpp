// A downstream C++ program. In the directory given as its argument, it writes its data and a model
// from each learner, then the predictions of each python-*.edml model that it finds there.
#include <algorithm>
#include <cmath>
#include <edml/edml.hpp>
#include <fstream>
#include <iostream>
#include <random>
#include <set>

namespace {

namespace fs = std::filesystem;
using edml::Index;

constexpr Index row_count = 600, column_count = 14;
constexpr int group_count = 3;

void assert_true(bool condition, const std::string& description) {
  if (!condition) throw std::logic_error("failed: " + description);
}

/// Row i belongs to group i % 3.
edml::Matrix<double> make_data() {
  std::mt19937 engine(1);
  edml::Matrix<double> data(row_count, column_count);
  for (Index i = 0; i < row_count; ++i) {
    for (Index j = 0; j < column_count; ++j) {
      data(i, j) = static_cast<double>(engine() % 4096) / 4096 +
                   (j % group_count == i % group_count ? 2 : 0);
    }
  }
  return data;
}

edml::Supervision make_supervision() {
  edml::Supervision supervision = {.labels = edml::Labels(row_count, edml::unlabelled),
                                   .must_link = {{100, 103}},
                                   .cannot_link = {{100, 101}},
                                   .known_groups = {{200, 203, 206}}};
  for (int i = 0; i < 30; ++i) supervision.labels[i] = i % group_count;
  return supervision;
}

template <class Values>
void write_values(const fs::path& path, const Values& values) {
  std::ofstream file(path);
  file.precision(17);
  for (const auto value : values) file << value << '\n';
}

void fit_and_save_all_learners(const edml::Matrix<double>& data, const fs::path& directory) {
  const auto check_and_save = [&](const auto& result) {
    const edml::Model& model = *result.model;
    for (Index i = 0; i < row_count; ++i) {
      assert_true((result.labels[i] == result.labels[0]) == (i % group_count == 0),
                  model.kind() + " recovers the groups");
    }
    const fs::path path = directory / ("cpp-" + model.kind() + ".edml");
    model.save(path);
    assert_true(edml::load_model(path)->predict(data) == result.labels,
                model.kind() + " predicts the same labels after save and load");
  };
  const edml::Supervision supervision = make_supervision();
  check_and_save(edml::fit_guided(data, supervision));
  check_and_save(edml::fit_edml(data, supervision));
  check_and_save(edml::fit_edml(data, supervision,
                                {.objective = {.structure = edml::StructureKind::KernelKMeans},
                                 .search = {.max_generations = 2}}));
  check_and_save(edml::fit_directed(data, supervision));
  check_and_save(edml::kmeans(data, {.n_clusters = group_count}));
  check_and_save(edml::kernel_kmeans(data, {{.n_clusters = group_count}}));
  check_and_save(edml::som(data, {.rows = group_count, .cols = 1, .last_radius = 0.2}));
}

void test_custom_callbacks(const edml::Matrix<double>& data) {
  edml::EdmlOptions options = {.search = {.max_generations = 2}};
  options.objective.custom_index = [](const edml::Labels&, const edml::Labels& clusters,
                                      const auto&, double) {
    return -static_cast<double>(std::set(clusters.begin(), clusters.end()).size());
  };
  const auto custom_index_result = edml::fit_edml(data, make_supervision(), options);
  const std::set used_clusters(custom_index_result.micro_labels.begin(),
                               custom_index_result.micro_labels.begin() + 30);
  assert_true(custom_index_result.fitness == -static_cast<double>(used_clusters.size()),
              "a custom index is the fitness");

  options = {.metric = edml::MetricKind::Diagonal};
  options.fitness = [](const edml::Objective&) -> edml::BatchFunction {
    return [](const edml::Matrix<double>& genes, std::span<double> fitness) {
      for (Index i = 0; i < genes.rows(); ++i) fitness[i] = genes(i, 0) - genes(i, 1);
    };
  };
  const auto custom_fitness_result = edml::fit_edml(data, make_supervision(), options);
  assert_true(custom_fitness_result.history.back().best > 0.99,
              "the search maximises a custom fitness");

  const edml::Problem problem = {{-3}, {3}, [](const auto& points, auto values) {
                                   for (Index i = 0; i < points.rows(); ++i)
                                     values[i] = std::abs(points(i, 0) - 2);
                                 }};
  assert_true(std::abs(edml::minimize(problem).x[0] - 2) < 1e-9, "minimize finds the minimum");
}

void predict_with_python_models(const edml::Matrix<double>& data, const fs::path& directory) {
  std::vector<float> column_major;
  for (Index i = 0; i < data.size(); ++i)
    column_major.push_back(static_cast<float>(data(i % row_count, i / row_count)));
  const edml::DataView view(column_major.data(), row_count, column_count, 1, row_count);
  const std::vector<fs::path> paths(fs::directory_iterator(directory), fs::directory_iterator{});
  for (const fs::path& path : paths) {
    if (!path.filename().string().starts_with("python-") || path.extension() != ".edml") continue;
    const auto model = edml::load_model(path);
    const auto probabilities = model->predict_proba(view);
    write_values(path.string() + ".labels", model->predict(view));
    write_values(path.string() + ".probabilities", probabilities.values());
    model->save(path.string() + ".copy");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  assert_true(argc == 2, "usage: consumer DIRECTORY");
  const auto data = make_data();
  write_values(fs::path(argv[1]) / "table.txt", data.values());
  fit_and_save_all_learners(data, argv[1]);
  test_custom_callbacks(data);
  predict_with_python_models(data, argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
