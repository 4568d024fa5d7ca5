foreach name : [
  'channels',
  'gain_finder',
  'gini',
  'least_cost',
  'log_loss',
  'loss',
  'misclassification',
  'pinball',
  'poisson',
  'rankings',
  'scatter',
  'squared_error',
  'statistics',
  'user_error',
]
  cython_modules += 'tree_search/solver/objectives' / name
endforeach
