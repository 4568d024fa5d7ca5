cython_modules += 'ensemble/compiled/greedy'
cython_headers += 'ensemble/compiled/kernels'

libraries = []
foreach name : ['portable', 'avx2', 'neon']
  if name in instruction_sets
    libraries += static_library(
      'selection_' + name, 'compiled/loops' / name + '.c',
      c_args: instruction_sets[name], kwargs: kernel_options,
    )
  endif
endforeach
c_libraries += {'ensemble/compiled/greedy': libraries}

cython_modules += 'ensemble/sums/_histograms'
