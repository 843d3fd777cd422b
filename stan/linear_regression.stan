// Linear regression, of the response or of its log:
//
//   y ~ normal(X beta + Z effects + offsets, sigma)
//
// Under the identity link the rows are those of a QR factor, which has the table's sum of squares.
functions {
  #include include/priors.stanfunctions
  #include include/predictor.stanfunctions
  #include include/groups.stanfunctions
  #include include/links.stanfunctions

  /** Move and scale the coefficients' z, for data that are `information` times as precise. */
  vector given_sigma_jacobian(vector z, real information, data vector share, data vector pull) {
    int K = rows(share);
    vector[K] precision = 1 - share + information * share;
    jacobian += -0.5 * sum(log(precision));
    return append_row((information - 1) * pull ./ precision + z[1 : K] ./ sqrt(precision),
                      z[(K + 1) : ]);
  }
}
data {
  int<lower=1> N;
  vector[N] y;
  vector<lower=0>[N] weights;
  int<lower=1, upper=2> link; // identity, log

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

  // The whitening holds at one sigma. These carry it to the others.
  real<lower=0> reference_sigma;
  vector<lower=0, upper=1>[K] data_share; // of the precision of each z
  vector[K] data_pull; // the likelihood's gradient in each z
}
transformed data {
  real observations = sum(weights);
}
parameters {
  vector[D] z;
  vector[Q] w;
  vector[rows(horseshoe)] shrinkage;
}
transformed parameters {
  real information = square(reference_sigma / exp(mode[K + 1] + root[K + 1] * z));
  // Unconstrained: the coefficients, log(sigma), then the groups' scales.
  vector[D] theta = mode + root * given_sigma_jacobian(z, information, data_share, data_pull);
  theta = shrink_jacobian(theta, shrinkage, shrunk, horseshoe);
  vector[K] beta = basis * theta[1 : K];
  real sigma = exp(theta[K + 1]);
  vector[Q] effects = group_effects_jacobian(w, theta, terms, pulls, nesting, curvature,
                        information);
}
model {
  target += log_priors(theta, priors) + log_horseshoe(theta[shrunk], shrinkage, horseshoe)
            + log_population(effects, theta, terms);
  vector[N] eta = linear_predictor(X, beta, Z, effects, offsets);
  if (link != identity_link()) {
    eta = exp(eta);
  }
  target += -observations * log(sigma)
            - 0.5 * dot_product(weights, square(y - eta)) / square(sigma);
}
