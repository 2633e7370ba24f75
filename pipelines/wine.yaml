# Which of three cultivars made a wine? Shows several classes, LDA and upsampling.
source: sklearn:wine
target: target
prepare:
  - standardize: {}
  - lda: {n_components: 2}
imbalance: upsample
models:
  logistic: {}
  knn: {n_neighbors: [5, 15]}
