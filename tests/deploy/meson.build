executable('shipped', 'shipped.c', dependencies: [kerna_dep, m_dep])
