foreach name : [
  'labelled/fronts', 'listing/choices', 'listing/passes', 'monotone/subtrees',
  'steered/split_sums', 'steered/branching',
]
  cython_modules += 'tree_search/solver/strategies' / name
endforeach
