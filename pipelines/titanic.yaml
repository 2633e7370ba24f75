# Who survived? Shows SQL, a hand-written contract, the leak screen and the automatic models.
source:
  path: data/titanic.csv
  missing: "?"
target: survived
drop: [name, ticket, cabin, home.dest]
prepare:
  - impute: {columns: [age, fare], strategy: median}
  - impute: {columns: [embarked], strategy: most_frequent}
  - ordinal: {column: sex, order: [female, male]}
  - one_hot: {columns: [embarked], drop_first: true}
