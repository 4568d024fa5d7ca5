cython_modules += [
  'tree_search/splits/_gains',
  'tree_search/splits/_reader',
  'tree_search/splits/_splitter',
]
cython_headers += 'tree_search/splits/_sorting'
