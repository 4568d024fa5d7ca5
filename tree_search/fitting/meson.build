cython_modules += 'tree_search/fitting/_nodes'
