// Logistic regression, and its probit and cloglog kin:
//
//   successes ~ binomial(successes + failures, inv_logit(X beta + Z effects + offsets))
functions {
  #include include/priors.stanfunctions
  #include include/predictor.stanfunctions
  #include include/groups.stanfunctions
  #include include/links.stanfunctions

  /** One thread's share of the rows. */
  real partial_log_likelihood(array[] int outcomes, int first, int last, data matrix X,
                              vector beta) {
    return bernoulli_logit_glm_lpmf(outcomes | X[first : last], 0, beta);
  }
}
data {
  // Distinct rows, in order of their share of successes
  int<lower=1> N;
  int<lower=0, upper=N> success_rows, failure_rows;
  vector<lower=0>[success_rows] successes;
  vector<lower=0>[failure_rows] failures;
  int<lower=3, upper=5> link; // logit, probit, cloglog
  // If above 0, threads take this many rows at a time. Each row must be one trial, under the logit
  // link, with no offsets or groups.
  int<lower=0> grain;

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
transformed data {
  array[N] int outcomes = append_array(rep_array(0, N - success_rows), rep_array(1, success_rows));
}
parameters {
  vector[D] z;
  vector[Q] w;
  vector[rows(horseshoe)] shrinkage;
}
transformed parameters {
  // Unconstrained: the coefficients, then the groups' scales.
  vector[D] theta = shrink_jacobian(mode + root * z, shrinkage, shrunk, horseshoe);
  vector[K] beta = basis * theta[1 : K];
  vector[Q] effects = group_effects_jacobian(w, theta, terms, pulls, nesting, curvature, 1);
}
model {
  target += log_priors(theta, priors) + log_horseshoe(theta[shrunk], shrinkage, horseshoe)
            + log_population(effects, theta, terms);
  if (grain > 0) {
    target += reduce_sum_static(partial_log_likelihood, outcomes, grain, X, beta);
  } else {
    target += binomial_log_likelihood(successes, failures,
                linear_predictor(X, beta, Z, effects, offsets), link);
  }
}
