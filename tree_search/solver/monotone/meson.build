foreach name : ['leaf_order', 'subtrees']
  cython_modules += 'tree_search/solver/monotone' / name
endforeach
