cython_modules += 'tree_search/solver/kernels/dispatch'
c_sources += {'tree_search/solver/kernels/dispatch': files('kernels.c')}
