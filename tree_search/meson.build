subdir('table')
subdir('splits')
subdir('solver')
