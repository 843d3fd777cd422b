data {
  int N, K;
  matrix[N, K] X;
  array[N] int<lower=0, upper=1> y;
}
parameters {
  real intercept;
  vector[K] slopes;
}
model {
  intercept ~ normal(0, 10);
  slopes ~ normal(0, 10);
  y ~ bernoulli_logit(intercept + X * slopes);
}
