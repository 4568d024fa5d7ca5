foreach name : ['labelled/fronts', 'listing/choices', 'listing/passes', 'monotone/subtrees']
  cython_modules += 'tree_search/solver/strategies' / name
endforeach
