foreach name : ['choices', 'equal_splits', 'explorer', 'passes']
  cython_modules += 'tree_search/solver/near_optimal' / name
endforeach
