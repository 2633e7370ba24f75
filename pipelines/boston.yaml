# A district's median house price. Shows regression, scaling and a raced grid.
source: data/boston.csv
target: medv
prepare:
  - log: {columns: [crim, dis]}
  - min_max: {}
models:
  ridge: {alpha: [0.001, 0.01, 0.1, 1, 10, 100]}
  forest: {n_estimators: [50, 100], max_features: 0.5}
  boosting: {n_estimators: [100, 200, 400], learning_rate: 0.05, min_samples_leaf: 5}
schedule: {cron: "0 3 * * 1", timezone: America/New_York}
