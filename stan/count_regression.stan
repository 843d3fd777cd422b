// Regression for counts, with mean mu = exp(X beta + Z effects + offsets):
//
//   y ~ poisson(mu)    or    y ~ neg_binomial_2(mu, shape)
//
// A zero part adds zeros with probability zi (inflated), or makes all of them (hurdle).
functions {
  #include include/priors.stanfunctions
  #include include/predictor.stanfunctions
  #include include/groups.stanfunctions
  #include include/links.stanfunctions
}
data {
  // Distinct rows, in order of their count, so the zeros come first
  int<lower=1> N;
  vector<lower=0>[N] y;
  vector<lower=0>[N] weights;
  int<lower=1, upper=2> link; // identity, log
  int<lower=0, upper=1> has_shape, is_inflated, is_hurdle;
  int<lower=0, upper=N> zeros; // the rows that the zero part explains
  int<lower=0> V;
  vector<lower=1>[V] values; // the distinct counts above zero
  vector<lower=0>[V] frequencies;

  // The linear predictor of mu
  int<lower=1> K;
  matrix[N, K] X;
  matrix[K, K] basis; // from the coefficients that have the priors to those of X
  int<lower=0, upper=N> offset_rows;
  vector[offset_rows] offsets;
  int<lower=0> Z_size;
  tuple(vector[Z_size], array[Z_size] int, array[Z_size > 0 ? N + 1 : 0] int) Z;

  // The logit of zi
  int<lower=0> zi_K;
  matrix[N, zi_K] zi_X;
  matrix[zi_K, zi_K] zi_basis; // from the coefficients that have the priors to those of zi_X
  int<lower=0, upper=N> zi_offset_rows;
  vector[zi_offset_rows] zi_offsets;
  int<lower=0> zi_Z_size;
  tuple(vector[zi_Z_size], array[zi_Z_size] int, array[zi_Z_size > 0 ? N + 1 : 0] int) zi_Z;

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
  vector[N - zeros] count_weights = weights[(zeros + 1) : N];
  vector[N - zeros] counts = count_weights .* y[(zeros + 1) : N];
  real total = sum(counts);
}
parameters {
  vector[D] z;
  vector[Q] w;
  vector[rows(horseshoe)] shrinkage;
}
transformed parameters {
  // Unconstrained: the coefficients of mu and of zi, log(shape), then the groups' scales.
  vector[D] theta = shrink_jacobian(mode + root * z, shrinkage, shrunk, horseshoe);
  vector[K] beta = basis * theta[1 : K];
  vector[zi_K] zi_beta = zi_basis * theta[(K + 1) : (K + zi_K)];
  vector[has_shape] shape = exp(theta[(K + zi_K + 1) : (K + zi_K + has_shape)]);
  vector[Q] effects = group_effects_jacobian(w, theta, terms, pulls, nesting, curvature, 1);
}
model {
  target += log_priors(theta, priors) + log_horseshoe(theta[shrunk], shrinkage, horseshoe)
            + log_population(effects, theta, terms);
  vector[N] eta = log_mean(linear_predictor(X, beta, Z, effects, offsets), link);

  // Either way, log P(y = 0) = -dispersion * rate.
  real dispersion = 1;
  vector[N] rate;
  if (has_shape) {
    dispersion = shape[1];
    vector[N] odds = exp(eta) * inv(dispersion);
    // A hurdle divides by P(y > 0), so it needs every digit of a small rate.
    if (is_hurdle || magnifies_rounding(dispersion)) {
      rate = log1p(odds);
    } else {
      rate = log(odds + 1);
    }
    target += -dot_product(counts, rate[(zeros + 1) : N]) - total * log(dispersion)
              - dot_product(frequencies, lbeta(values, dispersion));
  } else {
    rate = exp(eta);
  }
  target += dot_product(counts, eta[(zeros + 1) : N])
            - dispersion * dot_product(count_weights, rate[(zeros + 1) : N]);

  if (is_inflated || is_hurdle) {
    vector[N] zi_eta = linear_predictor(zi_X, zi_beta, zi_Z, effects, zi_offsets);
    target += -dot_product(count_weights, softplus(zi_eta[(zeros + 1) : N]));
    if (is_inflated) {
      target += dot_product(weights[1 : zeros],
                            log_inflated_zero(zi_eta[1 : zeros], -dispersion * rate[1 : zeros]));
    } else {
      target += -dot_product(weights[1 : zeros], softplus(-zi_eta[1 : zeros]))
                - dot_product(count_weights, log1m_exp(-dispersion * rate[(zeros + 1) : N]));
    }
  }
}
