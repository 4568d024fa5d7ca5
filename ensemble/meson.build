foreach name : ['accuracy', 'greedy', 'losses', 'roc_auc']
  cython_modules += 'ensemble/compiled' / name
endforeach
cython_headers += 'ensemble/compiled/kernels'
