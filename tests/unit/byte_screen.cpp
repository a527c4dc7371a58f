#include "simd/byte_screen.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <numeric>
#include <set>

#include "cluster/kmeans/batch_seeding.hpp"
#include "cluster/kmeans/bounds.hpp"

using namespace edml;

namespace {

template <class Generator>
Points generate_points(Index count, Index dims, Generator generate) {
  Matrix<double> values(count, dims);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < dims; ++j) values(i, j) = generate(i, j);
  }
  return Points(values);
}

/// Rows that stress quantisation: maximal sums, a few dominant values, or an extreme scale.
Points make_edge_case_rows(Index count, Index dims, Rng& rng) {
  return generate_points(count, dims, [&](Index i, Index j) {
    const double sign = i % 2 == 0 ? 1 : -1, noise = rng.normal();
    const std::array cases = {
        noise,        sign,          j % 4 < 2 ? sign : 0, j < 2 ? sign : 0,           0.0,
        1e12 * noise, 1e-20 * noise, 100 + noise,          j < 8 ? sign : 0.01 * noise};
    return cases[i % cases.size()];
  });
}

double compute_reference_squared_distance(const Points& a, Index i, const Points& b, Index c) {
  double sum = 0;
  for (Index j = 0; j < a.dims(); ++j) sum += std::pow(double{a.row(i)[j]} - b.row(c)[j], 2);
  return sum;
}

}  // namespace

TEST_CASE("quantised lower bounds are valid and tight") {
  Rng rng(0);
  for (const Index dims : {128, 131, 200, 777}) {
    const Points rows = make_edge_case_rows(23, dims, rng),
                 centers = make_edge_case_rows(37, dims, rng);
    QuantizedRows quantized;
    quantized.reshape(rows.count(), rows);
    for (Index i = 0; i < rows.count(); ++i) quantized.set_row(i, rows.row(i));
    ByteScreen screen;
    screen.assign(centers);
    std::vector<std::int32_t> indices(centers.count());
    std::iota(indices.begin(), indices.end(), 0);
    std::vector<float> all_bounds(rows.count() * screen.width()), listed_bounds(screen.width());
    screen.compute_all_bounds(quantized, std::span(indices).first(rows.count()), all_bounds.data());
    const Points origin = generate_points(1, dims, [](Index, Index) { return 0; });
    for (Index i = 0; i < rows.count(); ++i) {
      screen.compute_listed_bounds(quantized, i, indices, listed_bounds.data());
      for (Index c = 0; c < centers.count(); ++c) {
        const double exact = compute_reference_squared_distance(rows, i, centers, c);
        const double squared_norms = compute_reference_squared_distance(rows, i, origin, 0) +
                                     compute_reference_squared_distance(centers, c, origin, 0);
        for (const float lower_bound : {all_bounds[i * screen.width() + c], listed_bounds[c]}) {
          REQUIRE(lower_bound <= exact);
          REQUIRE(lower_bound >= exact - 0.2 * squared_norms - 1e-20);
        }
      }
    }
  }
}

TEST_CASE("pair bounds and ByteScreen match the full search after small and large centre shifts") {
  Rng rng(1);
  const Index dims = 130, count = 400;
  // Integer values produce ties, and a few rows exceed the range of the 16-bit bounds.
  const Points rows = generate_points(count, dims, [&](Index i, Index j) {
    return (j % 20 == i % 20 ? 4.0 : 0.0) +
           static_cast<double>(rng.uniform_index(i % 97 == 5 ? 9999 : 2));
  });
  for (const Index clusters : {70, 1100}) {
    Points centers =
        generate_points(clusters, dims, [&](Index c, Index j) { return rows.row(c % count)[j]; });
    const auto bounds = make_elkan_bounds();
    bounds->start_run(rows, centers);
    std::vector<std::int32_t> labels(count, -1), expected(count);
    std::vector<simd::Move> moves(count);
    for (int pass = 0; pass < 25; ++pass) {
      auto replayed = labels;
      for (const auto& move :
           std::span(moves).first(bounds->reassign_block(0, count, labels.data(), moves.data())))
        replayed[move.row] = move.to;
      CenterSearch search;
      search.assign(centers);
      search.assign_labels(rows, expected.data());
      REQUIRE(labels == expected);
      REQUIRE(replayed == expected);
      ByteScreen screen;
      screen.assign(centers);
      std::vector<std::int32_t> screened(count, -1);
      screen.assign_labels(rows, search, screened.data());
      REQUIRE(screened == expected);

      const Points previous_centers = centers;
      std::vector<float> shifts(clusters);
      for (Index c = 0; c < clusters; ++c) {
        if (rng.uniform_index(3) > 0) continue;
        const float* target = rows.row(rng.uniform_index(count));
        const float fraction = rng.uniform_index(20) == 0 ? 1.F : 0.03F;
        for (Index j = 0; j < dims; ++j)
          centers.row(c)[j] = std::lerp(previous_centers.row(c)[j], target[j], fraction);
        shifts[c] = static_cast<float>(1.00001 * std::sqrt(compute_reference_squared_distance(
                                                     previous_centers, c, centers, c)));
      }
      bounds->apply_center_shifts(shifts);
      labels[pass] = 0;
      bounds->invalidate_row(pass);
    }
  }
}

TEST_CASE("ByteScreen is not selective on data with a large offset from the origin") {
  Rng rng(2);
  const auto is_selective_at = [&](double offset) {
    const Points rows =
        generate_points(300, 128, [&](Index, Index) { return offset + rng.normal(); });
    return ByteScreen::is_selective(rows, take_rows(rows, rng.sample_indices(100, 300)));
  };
  CHECK(is_selective_at(0));
  CHECK(!is_selective_at(50));
}

TEST_CASE("batch seeding selects each distinct row at most once") {
  Rng rng(3);
  const Points distinct = generate_points(90, 128, [&](Index, Index) { return rng.normal(); });
  const Points rows =
      generate_points(500, 128, [&](Index i, Index j) { return distinct.row(i % 90)[j]; });
  Monitor monitor;
  for (const Index requested : {64, 90, 120}) {
    const auto seeds =
        seed_kmeans_plusplus_batched(rows, rng.sample_indices(500, 500), requested, rng, monitor);
    std::set<Index> cases;
    for (const Index row : seeds) cases.insert(row % 90);
    CHECK(std::ssize(seeds) == std::min<Index>(requested, 90));
    CHECK(cases.size() == seeds.size());
  }
}
