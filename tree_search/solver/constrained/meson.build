foreach name : ['fronts', 'shallow_fronts']
  cython_modules += 'tree_search/solver/constrained' / name
endforeach
