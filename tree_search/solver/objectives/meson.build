foreach name : [
  'misclassification',
  'objective',
  'row_errors',
  'squared_error',
]
  cython_modules += 'tree_search/solver/objectives' / name
endforeach
