#include "learners/evolutionary/affinity.hpp"

#include <numeric>

#include "linalg/eigen.hpp"
#include "simd/multiply.hpp"

namespace edml {

namespace {

void add_symmetric_weight(Matrix<double>& matrix, Index a, Index b, double weight) {
  matrix(a, b) += weight;
  matrix(b, a) += weight;
}

/// Subtracts the expected affinity of random links of total weight `net_weight`.
void subtract_null_model(Matrix<double>& matrix, const std::vector<double>& sizes,
                         double net_weight) {
  const double row_count = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  for (Index a = 0; a < matrix.rows(); ++a) {
    for (Index b = 0; b < matrix.cols(); ++b)
      matrix(a, b) -= 2 * net_weight * sizes[a] * sizes[b] / (row_count * row_count);
  }
}

/// Returns classes x micro-clusters: the summed soft memberships of each class's labelled rows.
Matrix<double> count_label_votes(const Neighborhoods& neighborhoods,
                                 const std::vector<RowList>& rows_by_class) {
  const auto memberships = as_eigen(neighborhoods.memberships());
  Matrix<double> votes(std::ssize(rows_by_class), memberships.cols());
  for (Index c = 0; c < votes.rows(); ++c) {
    for (const Index row : rows_by_class[c])
      as_eigen(votes).row(c) += memberships.row(neighborhoods.get_node(row)).cast<double>();
  }
  return votes;
}

/// Greedily gives each class a distinct anchor micro-cluster, or -1, by votes times purity.
std::vector<Index> choose_class_anchors(const Matrix<double>& votes,
                                        const Eigen::ArrayXd& vote_totals) {
  std::vector<std::tuple<double, Index, Index>> candidates;
  for (Index c = 0; c < votes.rows(); ++c) {
    for (Index a = 0; a < votes.cols(); ++a) {
      if (votes(c, a) > 0)
        candidates.emplace_back(-votes(c, a) * votes(c, a) / vote_totals[a], c, a);
    }
  }
  std::ranges::sort(candidates);
  std::vector<Index> anchors(votes.rows(), -1);
  std::vector<bool> is_anchor(votes.cols());
  for (const auto& [negated_score, c, a] : candidates) {
    if (anchors[c] >= 0 || is_anchor[a]) continue;
    anchors[c] = a;
    is_anchor[a] = true;
  }
  return anchors;
}

/// Returns the mean number of labels per row around the labelled rows `members`, leave-one-out.
double compute_label_density(const Neighborhoods& neighborhoods, const RowList& members,
                             const Eigen::ArrayXd& vote_totals, const std::vector<double>& sizes) {
  double sum = 0;
  for (const Index row : members) {
    const auto memberships = neighborhoods.memberships().row(neighborhoods.get_node(row));
    for (Index a = 0; a < vote_totals.size(); ++a)
      sum += memberships[a] * (vote_totals[a] - memberships[a]) / std::max(sizes[a], 1.0);
  }
  return sum / static_cast<double>(members.size());
}

/// Links each class's anchor to every micro-cluster in proportion to the votes for that class, so
/// that a micro-cluster tends to merge with its majority class.
void add_label_affinity(const Neighborhoods& neighborhoods, const std::vector<double>& sizes,
                        const Supervision& supervision, int n_clusters, MicroAffinity& result) {
  constexpr double vote_weight = 2, min_density_ratio = 0.35;
  auto rows_by_class = group_rows_by_label(supervision.labels, supervision.class_bound());
  std::erase_if(rows_by_class, [](const RowList& members) { return members.empty(); });
  if (rows_by_class.empty()) return;
  const Matrix<double> votes = count_label_votes(neighborhoods, rows_by_class);
  const Eigen::ArrayXd vote_totals = as_eigen(votes).colwise().sum().transpose();
  result.total_weight += vote_totals.sum();

  std::vector<Index> anchors = choose_class_anchors(votes, vote_totals);
  for (Index c = 0; c < votes.rows(); ++c) {
    if (anchors[c] < 0) continue;
    // With more clusters than classes, a region of much lower label density is repelled, as it is
    // probably an unlabelled class.
    const double expected_density =
        n_clusters > votes.rows()
            ? compute_label_density(neighborhoods, rows_by_class[c], vote_totals, sizes)
            : 0;
    for (Index a = 0; a < votes.cols(); ++a)
      add_symmetric_weight(
          result.matrix, anchors[c], a,
          vote_weight * (votes(c, a) - min_density_ratio * expected_density * sizes[a]));
  }
  if (n_clusters < votes.rows()) return;
  // With a cluster for every class, the penalty for merging two anchors exceeds any label reward.
  std::erase(anchors, -1);
  for (const Index a : anchors) {
    for (const Index b : anchors) result.matrix(a, b) -= 10 * vote_weight * vote_totals.sum();
  }
}

void add_constraint_affinity(const Neighborhoods& neighborhoods, const std::vector<double>& sizes,
                             const Supervision& supervision, MicroAffinity& result) {
  const auto memberships = as_eigen(neighborhoods.memberships());
  // For each node, the signed sum of the memberships of the nodes that it is linked to.
  Matrix<float> linked_memberships(memberships.rows(), memberships.cols());
  const auto get_linked_memberships = [&](Index row) {
    return as_eigen(linked_memberships).row(neighborhoods.get_node(row));
  };
  double net_weight = 0, total_weight = 0;
  const auto add_pairs = [&](const std::vector<Pair>& pairs, float sign) {
    for (const auto [a, b] : pairs) {
      if (a == b) continue;
      get_linked_memberships(a) += sign * memberships.row(neighborhoods.get_node(b));
      net_weight += sign;
      ++total_weight;
    }
  };
  add_pairs(supervision.must_link, 1);
  add_pairs(supervision.cannot_link, -1);
  for (const auto& group : supervision.known_groups) {
    if (group.size() < 2) continue;
    const auto size = static_cast<float>(group.size());
    Eigen::RowVectorXf mean = Eigen::RowVectorXf::Zero(memberships.cols());
    for (const Index row : group) mean += memberships.row(neighborhoods.get_node(row)) / size;
    for (const Index row : group) get_linked_memberships(row) += mean;
    net_weight += size;
    total_weight += size;
  }
  if (total_weight == 0) return;
  const Matrix<float> links =
      compute_product(as_transposed(neighborhoods.memberships()), as_strided(linked_memberships));
  as_eigen(result.matrix) += (as_eigen(links) + as_eigen(links).transpose()).cast<double>();
  subtract_null_model(result.matrix, sizes, net_weight);
  result.total_weight += total_weight;
}

}  // namespace

MicroAffinity compute_supervised_affinity(const Neighborhoods& neighborhoods,
                                          const std::vector<double>& sizes,
                                          const Supervision& supervision, int n_clusters) {
  MicroAffinity result = {Matrix<double>(std::ssize(sizes), std::ssize(sizes))};
  add_label_affinity(neighborhoods, sizes, supervision, n_clusters, result);
  add_constraint_affinity(neighborhoods, sizes, supervision, result);
  return result;
}

MicroAffinity compute_connectivity_affinity(const Neighborhoods& neighborhoods,
                                            const std::vector<double>& sizes) {
  MicroAffinity result = {Matrix<double>(std::ssize(sizes), std::ssize(sizes)),
                          std::reduce(sizes.begin(), sizes.end())};
  double net_weight = 0;
  // Each micro-cluster distributes its size over the adjacent ones, in proportion to edge weight.
  for (Index a = 0; a < std::ssize(sizes); ++a) {
    double outgoing_weight = 1;  // additive smoothing, so that one weak edge does not get it all
    neighborhoods.adjacency().for_each_edge(
        a, [&](Index b, float weight) { outgoing_weight += b != a ? weight : 0; });
    neighborhoods.adjacency().for_each_edge(a, [&](Index b, float weight) {
      if (b == a) return;
      add_symmetric_weight(result.matrix, a, b, sizes[a] * weight / outgoing_weight);
      net_weight += sizes[a] * weight / outgoing_weight;
    });
  }
  // Half of the null model: 0 would favour one giant cluster, and all of it equal cluster sizes.
  subtract_null_model(result.matrix, sizes, net_weight / 2);
  return result;
}

}  // namespace edml
