# Is a handwritten digit an 8? One in ten is. Shows resampling and a threshold tuned for F1.
source: sklearn:digits
target: is_eight
imbalance: smote
metric: f1
models:
  logistic: {C: [0.1, 1]}
  svm: {C: [1, 10]}
