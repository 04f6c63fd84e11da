# A project that gets again through subprojects/again.wrap.
project('user', 'cpp', default_options: ['cpp_std=c++20'])
executable('user', 'quickstart.cpp', dependencies: dependency('again'))
