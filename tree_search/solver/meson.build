subdir('strategies')
subdir('kernels')

foreach name : [
  'core/cache',
  'core/frame',
  'core/tree_builder',
  'core/worker',
  'objectives/loss',
  'objectives/leaf_losses',
  'objectives/statistics',
  'runtime/clock',
  'runtime/equal_rows',
  'runtime/memory',
  'search_config',
  'search_rules',
  'views/bit_view',
  'views/histogram_view',
  'views/node_splits',
  'views/screen',
  'views/sorted_view',
  'views/view',
]
  cython_modules += 'tree_search/solver' / name
endforeach
# Interfaces with no module of their own.
foreach name : ['runtime/binned_rows', 'runtime/platform', 'runtime/row_sets']
  cython_headers += 'tree_search/solver' / name
endforeach
