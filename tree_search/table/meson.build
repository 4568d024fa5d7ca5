cython_modules += 'tree_search/table/walk'
cython_headers += ['tree_search/table/matrix_cell', 'tree_search/table/routing']
