foreach name : [
  'gain_finder',
  'gini',
  'log_loss',
  'loss',
  'misclassification',
  'rankings',
  'scatter',
  'squared_error',
  'statistics',
  'user_error',
]
  cython_modules += 'tree_search/solver/objectives' / name
endforeach
