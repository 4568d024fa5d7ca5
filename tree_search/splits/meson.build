cython_modules += ['tree_search/splits/_binning', 'tree_search/splits/_greedy']
cython_headers += 'tree_search/splits/_sorting'
