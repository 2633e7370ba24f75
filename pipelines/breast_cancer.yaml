# Is a tumour malignant? Shows a grid over a step and two model families, and the diagnoses.
source: sklearn:breast_cancer
target: target
positive: malignant
prepare:
  - standardize: {}
  - pca: {n_components: [2, 5, 10]}
imbalance: class_weight
models:
  logistic: {C: [0.01, 0.1, 1, 10]}
  svm: {kernel: rbf, C: [1, 10], gamma: [0.01, 0.1]}
search: {strategy: grid, folds: 5}
nested_cv: {outer: 5, inner: 2}
learning_curve: true
validation_curve: {param: C, values: [0.001, 0.01, 0.1, 1, 10, 100]}
