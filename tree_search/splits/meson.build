cython_modules += ['tree_search/splits/_gains', 'tree_search/splits/_two_valued']
