cython_modules += 'tree_search/solver/kernels/dispatch'
c_sources += {'tree_search/solver/kernels/dispatch': files('sets.c')}

libraries = []
foreach name, flags : instruction_sets
  libraries += static_library(name, name + '.c', c_args: flags, kwargs: kernel_options)
endforeach
c_libraries += {'tree_search/solver/kernels/dispatch': libraries}
