// Independent parameters with known posteriors, and copies of the data to show how it arrived.
functions {
  #include include/spread.stanfunctions
}
data {
  int<lower=0> N;
  vector[N] y;
  int<lower=0> rows;
  int<lower=0> columns;
  matrix[rows, columns] table;
  tuple(int, vector[2]) pair;
  int pick;
}
parameters {
  real mu;
  real<lower=0> rate;
}
model {
  y ~ normal(mu, spread());
  rate ~ gamma(30, 10);
}
generated quantities {
  matrix[rows, columns] table_copy = table;
  tuple(int, vector[2]) pair_copy = pair;
  real picked = y[pick];
}
