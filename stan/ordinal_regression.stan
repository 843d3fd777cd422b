// Cumulative regression for C ordered categories:
//
//   P(y <= c) = inv_logit(thresholds[c] - X beta - Z effects - offsets)
//
// The first column of X is an intercept, and stands for minus the first threshold.
functions {
  #include include/priors.stanfunctions
  #include include/predictor.stanfunctions
  #include include/groups.stanfunctions
  #include include/links.stanfunctions

  /** log(F(above) - F(below)), as F(above) S(below) - F(below) S(above): exact in both tails. */
  vector log_between(vector below, vector above, int link) {
    vector[rows(above)] larger = log_success(above, link) + log_failure(below, link);
    return larger + log1m_exp(log_success(below, link) + log_failure(above, link) - larger);
  }
}
data {
  // Distinct rows, in order of their category
  int<lower=1> N;
  int<lower=2> C;
  array[C + 1] int<lower=0, upper=N> rows_before; // each category's first row
  vector<lower=0>[N] weights;
  int<lower=3, upper=5> link; // logit, probit, cloglog
  row_vector[4] threshold_prior;
  int<lower=1, upper=C - 1> anchor; // the threshold nearest the median

  // The linear predictor
  int<lower=1> K;
  matrix[N, K] X;
  matrix[K, K] basis; // from the coefficients that have the priors to those of X
  int<lower=0, upper=N> offset_rows;
  vector[offset_rows] offsets;
  int<lower=0> Z_size;
  tuple(vector[Z_size], array[Z_size] int, array[Z_size > 0 ? N + 1 : 0] int) Z;

  // Priors (include/priors.stanfunctions) and the whitening
  int<lower=K> D;
  matrix[D, 5] priors;
  vector[D] mode;
  matrix[D, D] root;
  int<lower=0, upper=K> H;
  array[H] int<lower=1, upper=K> shrunk;
  matrix[H > 0 ? H + 2 : 0, 7] horseshoe;

  // Group effects (include/groups.stanfunctions)
  int<lower=0> Q, T, curvature_size, nesting_size;
  array[T, 3] int<lower=1> terms;
  matrix[Q, 1 + D] pulls;
  vector[curvature_size] curvature;
  tuple(vector[nesting_size], array[nesting_size] int, array[Q + 1] int) nesting;
}
parameters {
  vector[D] z;
  vector[Q] w;
  vector[rows(horseshoe)] shrinkage;
}
transformed parameters {
  // Unconstrained: the coefficients, the logs of the steps between thresholds, the groups' scales.
  vector[D] theta = shrink_jacobian(mode + root * z, shrinkage, shrunk, horseshoe);
  vector[Q] effects = group_effects_jacobian(w, theta, terms, pulls, nesting, curvature, 1);
  vector[C - 1] gaps = cumulative_sum(append_row(0, exp(theta[(K + 1) : (K + C - 2)])));
  // The sampler moves the anchor, as the data may say little about the first threshold.
  theta[1] += gaps[anchor];
  vector[K] beta = basis * theta[1 : K];
  vector[C - 1] thresholds = gaps - beta[1];
}
model {
  target += log_priors(theta, priors) + log_horseshoe(theta[shrunk], shrinkage, horseshoe)
            + log_population(effects, theta, terms);
  vector[N] eta = linear_predictor(X, beta, Z, effects, offsets);
  for (c in 1 : (C - 1)) {
    target += log_prior(gaps[c] - theta[1], threshold_prior);
  }
  if (link == logit_link()) {
    // The log likelihood splits into a logistic one for the two categories beside each threshold,
    // and a term for each step between thresholds.
    for (c in 1 : (C - 1)) {
      int first = rows_before[c] + 1;
      int middle = rows_before[c + 1];
      int last = rows_before[c + 2];
      vector[last - first + 1] excess = eta[first : last] - gaps[c];
      target += binomial_log_likelihood(weights[(middle + 1) : last], weights[first : middle],
                  excess, logit_link());
      if (c > 1) {
        target += sum(weights[first : middle]) * log1m_exp(gaps[c - 1] - gaps[c]);
      }
    }
  } else {
    for (c in 1 : C) {
      int first = rows_before[c] + 1;
      int last = rows_before[c + 1];
      vector[last - first + 1] below = -eta[first : last] + gaps[max(c - 1, 1)];
      vector[last - first + 1] above = -eta[first : last] + gaps[min(c, C - 1)];
      if (c == 1) {
        target += dot_product(weights[first : last], log_success(above, link));
      } else if (c == C) {
        target += dot_product(weights[first : last], log_failure(below, link));
      } else {
        target += dot_product(weights[first : last], log_between(below, above, link));
      }
    }
  }
}
