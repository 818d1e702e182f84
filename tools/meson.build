subdir('kerna')
