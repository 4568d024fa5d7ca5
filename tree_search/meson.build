subdir('table')
subdir('splits')
subdir('solver')
subdir('fitting')
