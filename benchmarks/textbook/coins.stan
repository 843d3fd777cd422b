data {
  int S;
  array[S] int heads, flips;
}
parameters {
  real<lower=0, upper=1> omega;
  vector<lower=0, upper=1>[S] theta;
}
model {
  omega ~ beta(2, 2);
  theta ~ beta(3 * omega + 1, 3 * (1 - omega) + 1);
  heads ~ binomial(flips, theta);
}
