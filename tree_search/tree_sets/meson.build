cython_modules += 'tree_search/tree_sets/_reach'
